"""Checks that each folder of the library includes only from those before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ORDER = [
    *("base", "record", "layout", "view"),  # The header-only core.
    *("device", "convert", "container", "algorithm", "ragged", "io", "arrow", "advise", "mpi"),
]
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"|<(?=interlane/))([^">]+)', re.MULTILINE)


def faults(file: Path, folder: str, is_public: bool) -> Iterator[str]:
    if folder not in ORDER:
        yield f"{folder}/ has no place in the order"
        return
    for name in INCLUDE.findall(file.read_text()):
        if name.removeprefix("interlane/").split("/")[0] not in ORDER[: ORDER.index(folder) + 1]:
            yield f"{name} is not in {folder}/ or a folder before it"
        elif is_public and not name.startswith("interlane/"):
            yield f"{name} is private, and is not installed"


def main() -> int:
    found = [
        f"{file.relative_to(ROOT)}: {fault}"
        for top in (ROOT / "include" / "interlane", ROOT / "src")
        for file in sorted(top.glob("*/**/*"))
        if file.suffix in (".hpp", ".cpp", ".cuh", ".cu")
        for fault in faults(file, file.relative_to(top).parts[0], top.name != "src")
    ]
    print("\n".join(found) or "every folder includes only from those before it")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
