"""The pages of the manual, and the script that runs their blocks."""

import runpy
from types import SimpleNamespace

from support import ROOT

guides = SimpleNamespace(**runpy.run_path(str(ROOT / "datasets" / "scripts" / "guides.py")))

# All but the guides, whose blocks depend on one another.
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
