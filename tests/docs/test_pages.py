"""What holds for every page."""

import re

import pytest
from manual import FENCE, PAGES, ROOT, blocks


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`.*?`", "", FENCE.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
        if not path.startswith("https:"):
            target = page.parent / path if path else page
            assert target.exists()
            assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    listed = re.findall(r"(?m)^\| \[.*\]\((docs/.*)\) \|", PAGES[0].read_text())
    assert sorted(ROOT / name for name in listed) == PAGES[1:]


def test_every_language_has_a_test():
    languages = {block.language for block in blocks()}
    # Blocks without one are diagrams, grammars and messages.
    assert languages == {"", "cmake", "console", "cpp", "json", "python", "sh"}
