"""The manual builds as a site, and the README links to its pages."""

import re
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """mkdocs.yml is strict, so a broken link or anchor, or a page that is not listed, fails."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {
        page.relative_to(folder).with_suffix(".md").as_posix(): page.read_text("utf-8")
        for page in folder.rglob("*.html")
    }


def test_the_site_is_whole_and_needs_no_network(site):
    assert "Upgrade step" in site["changelog.md"]
    assert 'href="architecture.html"' in site["contributing.md"].partition("<article")[2]
    for name, html in site.items():
        assert re.findall(r'<(?!a )\w+ [^>]*(?:src|href)="(?:https?:)?//[^"]*', html) == [], name
        # Python-Markdown takes a table or a fence that it cannot parse for a paragraph.
        assert re.findall(r"<p>[^<]*(?:\|---|```)", html) == [], name


def test_the_readme_links_to_every_page_and_to_nothing_that_is_missing(site):
    links = re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", (ROOT / "README.md").read_text("utf-8"))
    pages = {path: path.removeprefix("docs/").lower() for path, _ in links}
    for path, anchor in links:
        assert (ROOT / path).exists(), path
        assert not anchor or f'id="{anchor}"' in site[pages[path]], (path, anchor)
    listed = {name for name in site if not name.startswith(("404", "protocol/"))}
    assert listed <= set(pages.values())
