"""An optional library that is not installed is named with the command that installs it."""

import json
import re
import shlex
import sys

import pytest

from lenscast._extras import EXTRAS, import_extra
from support import ROOT, raises

pytestmark = pytest.mark.once


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_command_installs_what_the_extra_does(extra, monkeypatch):
    listed = re.search(rf"^{extra} = (.*)", (ROOT / "pyproject.toml").read_text(), re.M)
    assert import_extra("json", extra, "a file") is json
    monkeypatch.setitem(sys.modules, "json", None)
    with raises("missing_extra", f"a file needs the extra '{extra}'") as caught:
        import_extra("json", extra, "a file")
    command = shlex.split(str(caught.value).partition("with: ")[2])
    assert command == [sys.executable, "-m", "pip", "install", *json.loads(listed[1])]
