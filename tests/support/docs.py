"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def examples(language):
    return [code for text in PAGES.values() for code in re.findall(rf"(?s)```{language}\n(.*?)```", text)]
