"""Checks that the shared libraries export what the public headers declare, and nothing else.

clang lists the functions that include/ declares without defining, and nm the dynamic symbols.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DETAIL_LIMIT = 100
SCOPES = ("NamespaceDecl", "CXXRecordDecl", "ClassTemplateSpecializationDecl", "FriendDecl")
FUNCTION = re.compile(r"FunctionDecl|CXX(Method|Constructor|Destructor|Conversion)Decl")
# A statement at the left margin that ends in its parameters, and so has no body.
BARE_DECLARATION = re.compile(
    r"(?<!>\n)^(?!static_assert|template|using)\w[^;{}=]*\([^;{}]*;", re.M
)


@dataclass
class Symbol:
    name: str
    mangled: str
    is_weak: bool

    @property
    def function(self) -> str:
        """The name without the parameters, which overloads share."""
        return self.name.partition("(")[0]

    @property
    def outer_name(self) -> str | None:
        """What follows `interlane::`, such as the class of a member or of a typeinfo."""
        match = re.match(r"_Z(?:T[ISV])?N[KRO]*9interlane(\d+)(.*)", self.mangled)
        return match[2][: int(match[1])] if match else None


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def demangled(names: list[str]) -> list[str]:
    """This also makes one name of the two symbols that a constructor or destructor has."""
    return output_of("c++filt", text="\n".join(names)).splitlines()


def symbols(library: Path, which: str) -> list[Symbol]:
    rows = [line.split() for line in output_of("nm", "-DP", which, library).splitlines()]
    names = demangled([row[0] for row in rows])
    return [Symbol(name, row[0], row[1] in "WVu") for name, row in zip(names, rows, strict=True)]


def functions_in(node: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    """The symbol of each function outside templates, and whether the library must define it."""
    inner = node.get("inner", [])
    if node.get("kind") in SCOPES:
        for child in inner:
            yield from functions_in(child)
    elif FUNCTION.fullmatch(node.get("kind", "")) and "mangledName" in node:
        needs_no_body = {"isImplicit", "explicitlyDeleted", "explicitlyDefaulted", "pure"} & {*node}
        has_body = any(child.get("kind") == "CompoundStmt" for child in inner)
        yield node["mangledName"], not (needs_no_body or has_body)


def declarations(headers: list[Path], flags: list[str]) -> tuple[set[str], set[str]]:
    """The functions that the library must define, and the public names directly in `interlane`."""
    dump = output_of(
        *("clang++", "-std=c++20", "-fsyntax-only", "-xc++", "-", *flags),
        *("-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=interlane"),
        text="".join(f'#include "{header}"\n' for header in headers),
    )
    namespaces = json.loads("[" + dump.replace("\n}\n{", "\n},{") + "]")
    found = [function for namespace in namespaces for function in functions_in(namespace)]
    defined = {name for name, is_needed in found if not is_needed}
    names = {node.get("name", "") for each in namespaces for node in each.get("inner", [])}
    return set(demangled([name for name, _ in found if name not in defined])), names - {"detail"}


def faults(include: Path, build: Path) -> Iterator[str]:
    for header in sorted(include.rglob("*.cuh")):
        for match in BARE_DECLARATION.finditer(header.read_text()):
            yield f"{header.name} needs nvcc, so move this declaration to a .hpp: {match[0]}"

    cache = (build / "CMakeCache.txt").read_text()
    flags = [
        f"-I{folder}" for folder in (include, *re.findall(r"MPI_CXX_HEADER_DIR:PATH=(.*)", cache))
    ]
    mpi = list(build.glob("libinterlane_mpi.so"))
    left_out = {"hip.hpp"} if mpi else {"hip.hpp", "mpi.hpp", "mpi"}
    headers = [h for h in include.rglob("*.hpp") if not left_out & {*h.relative_to(include).parts}]
    functions, public_names = declarations(sorted(headers), [*flags, "-DOMPI_SKIP_MPICXX"])
    libraries = [build / "libinterlane.so", *mpi]
    exported = [symbol for file in libraries for symbol in symbols(file, "--defined-only")]
    for name in sorted(functions - {symbol.name for symbol in exported}):
        yield f"declared in a public header, but not exported: {name}"

    detail = [symbol for symbol in exported if symbol.outer_name == "detail"]
    # Without the MPI library, nothing tells which of them it calls.
    for_mpi = {
        symbol.function for symbol in (symbols(mpi[0], "--undefined-only") if mpi else detail)
    }
    for symbol in exported:
        # A header's own definitions are weak: typeinfo, inline variables, instances of templates.
        is_from_header = symbol.is_weak and symbol.outer_name in public_names
        is_for_mpi = symbol.outer_name == "detail" and symbol.function in for_mpi
        if not (symbol.name in functions or is_from_header or is_for_mpi):
            yield f"exported, but in no public header: {symbol.name}"
    if len(detail) >= DETAIL_LIMIT:
        yield f"{len(detail)} symbols of detail are exported; keep them under {DETAIL_LIMIT}"
    print(f"{len(exported)} symbols are exported, {len(detail)} of them detail")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of a shared build")
    parser.add_argument("--include", type=Path, default=ROOT / "include")
    arguments = parser.parse_args()
    found = list(faults(arguments.include, arguments.build))
    if found:
        print(*found, "See src/exports.map.", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
