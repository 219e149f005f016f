"""Heavy libraries that few need, which are installed as optional extras."""

from __future__ import annotations

import importlib
import importlib.util
import os
import shlex
import subprocess
import sys
from types import ModuleType

from ._errors import MissingExtraError

# As in pyproject.toml.
EXTRAS = {
    "heic": ["pillow-heif>=0.22"],
    "iges": ["cadquery-ocp-novtk>=8"],
    "step": ["cascadio>=0.1"],
    "usd": ["usd-core>=25.5"],
}


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Raise unless the top-level `module` is installed. `purpose` is what needs it."""
    if importlib.util.find_spec(module) is None:
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        command = join([sys.executable, "-m", "pip", "install", *EXTRAS[extra]])
        raise MissingExtraError(f"{purpose} needs the extra '{extra}'; install it with: {command}")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    require_extra(module, extra, purpose)
    return importlib.import_module(module)
