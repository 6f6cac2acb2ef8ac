"""The page that --html writes, as a parser reads it and as a browser lays it out."""

import html
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from program import refusal, run

BROWSERS = ["chromium-headless-shell", "chromium", "google-chrome"]
BROWSER = next(filter(None, map(shutil.which, BROWSERS)), None)
NAME = "</title><script>alert(1)</script><img src=x>&amp;'"
RECORD = f'"{NAME}":f32 "\\xff\\"":f32 rest:f64[6]'
TAGS = {
    *("html", "head", "meta", "title", "style", "body", "header", "footer", "section", "div"),
    *("h1", "h2", "h3", "h4", "p", "code", "span", "small", "dl", "dt", "dd"),
    *("svg", "g", "rect", "text"),
}
# It stands in a copy of the page, since the page itself allows no script.
PROBE = """<script>
const boxes = query => [...document.querySelectorAll(query)].map(e => e.getBoundingClientRect());
document.body.dataset.found = JSON.stringify({
  bars: boxes('.predicted').map(box => box.width),
  cards: boxes('.cards .card').map(box => [box.left, box.top]),
  sectors: boxes('.sector').filter(box => box.width > 20 && box.height > 5).length,
  legend: document.querySelector('.legend code').textContent,
  fills: [...new Set([...document.querySelectorAll('.used')].map(e => getComputedStyle(e).fill))],
  overflow: document.documentElement.scrollWidth - innerWidth,
});
</script>"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def count(self, name):
        return sum(name in attributes.get("class", "").split() for _, attributes in self.elements)


@pytest.fixture
def advised(tmp_path):
    path = tmp_path / "advice.html"
    kernel = f'read="{NAME}","\\xff\\""'
    arguments = ["--record", RECORD, "--count", "1e7", "--kernel", kernel, "--gpu", "h100"]
    return path, json.loads(run("advise", *arguments, "--html", path, "--json").stdout)


def test_names_stay_text_and_nothing_is_fetched(advised):
    page = Page(advised[0])
    assert {tag for tag, _ in page.elements} <= TAGS
    assert not any(re.match("on|src|href", key) for _, found in page.elements for key in found)
    assert not re.search(r"url\(|@import|//", advised[0].read_text())
    assert NAME in page.text and '\\xff"' in page.text
    assert page.count("predicted") == len(advised[1]["layouts"])


def test_explain_draws_each_layout_and_the_advice(tmp_path):
    path = tmp_path / "a.html"
    arguments = ["--record", "a:f32 b:f32 c:f32 d:f32", "--field", "b", "--gpu", "h100"]
    run("explain", *arguments, "--layout", "aosoa:4", "--html", path)
    page = Page(path)
    assert page.count("sector") == 16 + 4 + 8
    assert page.count("used") == 3 * 32
    assert page.count("conflict") == 24 + 0 + 24
    assert "soa is" in page.text and "as fast as aosoa:4" in page.text
    run("explain", "--size", 4, "--stride", 12, "--html", path)
    assert Page(path).count("sector") == 12
    assert "no folder" in refusal("explain", "--size", 4, "--html", tmp_path / "no folder/a.html")


@pytest.mark.skipif(not BROWSER, reason="there is no Chromium")
@pytest.mark.parametrize("width, rows", [(1300, 1), (500, 3)])
def test_a_browser_lays_it_out(advised, tmp_path, width, rows):
    path, advice = advised
    probed = tmp_path / "probed.html"
    probed.write_text(path.read_text().replace("default-src 'none';", "") + PROBE)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += [f"--user-data-dir={tmp_path / 'profile'}", f"--window-size={width},900"]
    command = [BROWSER, *options, "--dump-dom", probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    found = json.loads(html.unescape(re.search('data-found="([^"]*)"', dom)[1]))

    times = [entry["predicted_us"] for entry in advice["layouts"]]
    shares = [bar / max(found["bars"]) for bar in found["bars"]]
    assert shares == pytest.approx([time / max(times) for time in times], abs=0.01)
    assert len({top for _, top in found["cards"]}) == rows and len(found["cards"]) == 3
    assert found["sectors"] == Page(path).count("sector") > 0
    assert found["legend"] == NAME
    assert len(found["fills"]) == 2
    assert found["overflow"] <= 0
