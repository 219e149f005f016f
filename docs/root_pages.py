"""A MkDocs hook: a page that only points to a file in the repository's root shows that file."""

import re
from pathlib import Path


def on_page_markdown(markdown: str, **_: object) -> str:
    pointer = re.fullmatch(r"See \[\S+\]\(\.\./(\w+\.md)\)\.\s*", markdown)
    if not pointer:
        return markdown
    return (Path(__file__).parents[1] / pointer[1]).read_text("utf-8").replace("](docs/", "](")
