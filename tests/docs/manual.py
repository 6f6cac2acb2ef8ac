"""The pages of the manual and their code blocks."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("INTERLANE", ROOT / "build" / "interlane")).resolve().parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks(*languages):
    found = []
    for page in PAGES:
        text = page.read_text()
        for match in FENCE.finditer(text):
            found.append(Block(page, text.count("\n", 0, match.start(2)) + 1, *match.groups()))
    return [block for block in found if not languages or block.language in languages]


def is_quoted(block):
    """Whether it stands, but for indentation, in an example that its page links to."""

    def unindented(text):
        return re.sub(r"(?m)^ +", "", text)

    links = re.findall(r"\]\(((?:\.\./)?examples/[^)]+)\)", block.page.read_text())
    examples = [(block.page.parent / link).read_text() for link in links]
    return any(unindented(block.text) in unindented(example) for example in examples)
