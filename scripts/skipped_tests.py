"""Counts the skipped tests in the JUnit reports of CTest and pytest, by suite and reason."""

import argparse
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

# What GoogleTest prints, what our other programs do, and what pytest notes for a whole file.
REASONS = [r": Skipped\n(.+)", r"(?m)^skipped: (.+)", r"Skipped: (.+)['\"]\)$"]


def reason_of(case: ElementTree.Element) -> str | None:
    """None if the test ran."""
    if case.get("status") == "disabled":
        return f"{case.get('name')} is disabled"
    if (skipped := case.find("skipped")) is None:
        return None
    text = case.findtext("system-out") or skipped.text or ""
    for pattern in REASONS:
        if match := re.search(pattern, text):
            return match[1]
    return skipped.get("message", "no reason is given")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, nargs="+", help="each is named after its suite")
    for report in parser.parse_args().reports:
        reasons = Counter(filter(None, map(reason_of, ElementTree.parse(report).iter("testcase"))))
        for reason, count in reasons.most_common():
            print(f"{count} of the {report.stem} tests or test files: {reason}")


if __name__ == "__main__":
    main()
