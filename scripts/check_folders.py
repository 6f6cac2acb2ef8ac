"""Checks that each folder of the library includes only from those before it, and that the programs
on top of the library use only its public API."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ORDER = [
    *("base", "record", "layout", "view"),  # The header-only core.
    *("device", "convert", "container", "algorithm", "ragged", "io", "arrow", "advise"),
    *("profile", "mpi"),
]
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"|<(?=interlane/))([^">]+)', re.MULTILINE)
# `interlane bench` is in bench/, whose subfolders hold other programs.
FRONTS = ["cli/**/*", "bench/*", "python/core/**/*", "examples/*", "tests/consumer/*"]
ANY_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"')
DETAIL = re.compile(r"(?<!nanobind::)\bdetail::|(?:::|namespace )detail\s*[;{]|INTERLANE_DETAIL_")


def sources(top: Path, pattern: str) -> list[Path]:
    return sorted(f for f in top.glob(pattern) if f.suffix in (".hpp", ".cpp", ".cuh", ".cu"))


def faults(file: Path, folder: str, is_public: bool) -> Iterator[str]:
    if folder not in ORDER:
        yield f"{folder}/ has no place in the order"
        return
    for name in INCLUDE.findall(file.read_text()):
        if name.removeprefix("interlane/").split("/")[0] not in ORDER[: ORDER.index(folder) + 1]:
            yield f"{name} is not in {folder}/ or a folder before it"
        elif is_public and not name.startswith("interlane/"):
            yield f"{name} is private, and is not installed"


def front_faults(file: Path) -> Iterator[str]:
    text = file.read_text()
    for name in ANY_INCLUDE.findall(text):
        beside = (file.parent / name).resolve()
        included = beside if beside.is_file() else (ROOT / "src" / name).resolve()
        if included.is_file() and included.is_relative_to(ROOT / "src"):
            yield f"{name} is private"
    if DETAIL.search(COMMENT_OR_STRING.sub("", text)):
        yield "it names the namespace detail; make what it needs public"


def main() -> int:
    found = [
        f"{file.relative_to(ROOT)}: {fault}"
        for top in (ROOT / "include" / "interlane", ROOT / "src")
        for file in sources(top, "*/**/*")
        for fault in faults(file, file.relative_to(top).parts[0], top.name != "src")
    ]
    found += [
        f"{file.relative_to(ROOT)}: {fault}"
        for pattern in FRONTS
        for file in sources(ROOT, pattern)
        for fault in front_faults(file)
    ]
    print("\n".join(found) or "every folder includes only what it may")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
