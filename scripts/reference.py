"""Writes docs/reference-cpp.md from the headers' comments, and docs/reference-python.md from the
docstrings. It fails if a public name has neither, and with --check if a page is out of date.

libclang finds the declarations, and their text is quoted from the source, so the pages are the same
on every machine. Of C++, only the standard library's headers are needed.
"""

import argparse
import ast
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from clang.cindex import (  # type: ignore[import-untyped]
    AccessSpecifier,
    Cursor,
    CursorKind,
    Diagnostic,
    TranslationUnit,
)

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = ROOT / "include" / "interlane"
PACKAGE = ROOT / "python" / "interlane"

CPP_TOPICS = {
    ".": "Headers to include",
    "record": "Records",
    "layout": "Layouts",
    "view": "Views and loops",
    "container": "Containers",
    "algorithm": "Algorithms",
    "convert": "Converting",
    "ragged": "Variable-length records",
    "io": "Files",
    "arrow": "Arrow",
    "advise": "Advice",
    "profile": "Profiling",
    "mpi": "MPI",
    "device": "Devices, streams and threads",
    "base": "Errors and support",
}
PYTHON_TOPICS = {
    "Converting": "convert zeros field matrix Records Array",
    "Rows and batches": "gather concat batches",
    "Files": "load save load_tables save_tables load_packed",
    "Reordering": "scatter sort_by_key bin_by_key copy_if erase_if convert_in_place",
    "Variable-length records": "Ragged pack unpack Packed",
    "Advice": "explain WarpCost advise Advice LayoutAdvice UpdateAdvice",
    "Profiling": "profile ProgramAdvice KernelAdvice ArrayAdvice ArrayUse",
    "PyFR": "PyfrMatrix",
    "The GPU and memory": "cuda_available cuda_unavailable_reason release_memory",
    "Errors and warnings": "UnknownFieldError RangeError FileError DeviceError DataWarning",
}
# The classes that a user calls. The library makes the others.
CONSTRUCTED = ("field", "Ragged", "PyfrMatrix")

# What the declarations need of CUDA, HIP, Thrust and MPI. The bodies of functions are not read.
STUBS = {
    "cuda_runtime.h": "enum cudaError_t {}; struct cudaFuncAttributes {};\n"
    "struct uint2 {}; struct uint4 {};",
    "cuda_pipeline_primitives.h": "",
    "hip/hip_runtime_api.h": "",
    "thrust/detail/config/namespace.h": "#define THRUST_NAMESPACE_BEGIN namespace thrust {\n"
    "#define THRUST_NAMESPACE_END }",
    "mpi.h": "using MPI_Comm = int;",
}
EMPTY_MACROS = """__device__ __host__ __global__ __shared__ __forceinline__ __noinline__
    __grid_constant__ __launch_bounds__(...) __align__(n)"""
INNER_NAMESPACES = ("mpi", "label")
CLASSES = (CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL, CursorKind.CLASS_TEMPLATE)
DATA = (CursorKind.FIELD_DECL, CursorKind.ENUM_CONSTANT_DECL)
UNNAMED = (
    *(CursorKind.STATIC_ASSERT, CursorKind.CXX_ACCESS_SPEC_DECL, CursorKind.DESTRUCTOR),
    *(CursorKind.TEMPLATE_TYPE_PARAMETER, CursorKind.TEMPLATE_NON_TYPE_PARAMETER),
    *(CursorKind.TEMPLATE_TEMPLATE_PARAMETER, CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION),
)
NOISE = re.compile(
    r"\[\[.*?\]\]|\b(inline|friend|noexcept(\(\w+\))?|INTERLANE_DETAIL_\w+|INTERLANE_HOST_DEVICE"
    r"|__forceinline__)(?!\w)"
)
DIAGRAM = re.compile(r"  |:$")  # Or the sentence that leads to one.
HIDDEN = re.compile(r"(typename )?(\w+::)?detail::\w+(<([^<>]|<([^<>]|<[^<>]*>)*>)*>)?(::\w+)*")


@dataclass
class Entry:
    """Declarations that share a comment."""

    names: list[str]
    signatures: list[str]
    comment: str
    members: list["Entry"] = field(default_factory=list)


def prose(text: str) -> str:
    """One line of Markdown, in which `<T>`, `*` and `[i](j)` outside code stay as they are."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    parts[::2] = [re.sub(r"[<*]|\[(?=[^\]]*\]\()", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def inline(comment: str) -> str:
    """A comment on one line. Its examples, which are indented or follow `>>>`, keep their lines."""
    parts = re.split(r"(?m)((?:^  .*\n?)+|^>>>(?:.+\n?)+)", comment)
    parts[::2] = map(prose, parts[::2])
    parts[1::2] = ["<br>".join(f"`{x.strip()}`" for x in p.splitlines()) for p in parts[1::2]]
    return "<br>".join(filter(None, parts)).replace("::<br>", ":<br>")


def bullets(entries: list[Entry], indent: str = "") -> Iterator[str]:
    """Members without a comment, such as `size` and `begin`, share the last line."""
    for entry in entries:
        if entry.comment or entry.members:
            lines = [f"`{signature}`" for signature in dict.fromkeys(entry.signatures)]
            text = "<br>".join(lines) + (f"<br>{inline(entry.comment)}" if entry.comment else "")
            yield f"{indent}- {text}"
            yield from bullets(entry.members, indent + "  ")
    plain = [s for e in entries if not (e.comment or e.members) for s in e.signatures]
    if plain:
        yield f"{indent}- " + ", ".join(f"`{signature}`" for signature in dict.fromkeys(plain))


def contents(titles: list[str]) -> str:
    anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
    return " · ".join(f"[{t}](#{a})" for t, a in zip(titles, anchors, strict=True))


# C++


@cache
def source(path: str) -> bytes:
    return Path(path).read_bytes()


def comment_before(path: str, offset: int) -> str:
    lines = source(path)[:offset].decode().split("\n")[:-1]
    found: list[str] = []
    while lines and (line := lines.pop().strip()).startswith(("//", "#if", "INTERLANE_DETAIL_C")):
        if line.startswith("///"):
            found.insert(0, line[4:])
    return "\n".join(found)


def comment_of(cursor: Cursor) -> str:
    path, end = cursor.location.file.name, cursor.extent.end.offset
    after = re.match(rb"[^\n]*?///<(.*(\n *///<.*)*)", source(path)[end:])
    if after:
        return " ".join(after[1].decode().replace("///<", "").split())
    if cursor.extent.start.line == cursor.lexical_parent.location.line:
        return ""
    return comment_before(path, cursor.extent.start.offset)


def signature_of(cursor: Cursor) -> str:
    """The declaration up to its body, without what only the compiler needs."""
    path = cursor.location.file.name
    if cursor.kind == CursorKind.ENUM_CONSTANT_DECL:
        return str(cursor.spelling)
    if cursor.kind == CursorKind.VAR_DECL and any(c.kind in CLASSES for c in cursor.get_children()):
        return f"constexpr {cursor.type.get_declaration().spelling} {cursor.spelling}"
    end = source(path).find(b"\n", cursor.extent.end.offset)
    text = source(path)[cursor.extent.start.offset : end].decode()
    text = NOISE.sub("", re.sub(r"//.*|/\*(.*?)\*/", lambda m: m[1] or "", text))
    text = re.sub(r"(?m)^ *requires\b(.*[&|,(]\n)*.*", "", text)
    depth = 0
    for token in re.finditer(r"[({]|[)};]| : ", text):
        is_value = cursor.kind in DATA and token[0] == "{"
        if depth == 0 and token[0] in ("{", ";", " : ") and not is_value:
            is_base = token[0] == " : " and cursor.kind in CLASSES
            if not is_base or "detail::" in text[token.end() : text.find("{")]:
                text = text[: token.start()]
                break
        depth += (token[0] in "({") - (token[0] in ")}")
    text = " ".join(text.split()).replace("( ", "(").replace("std::size_t", "size_t")
    if cursor.kind in (CursorKind.CONCEPT_DECL, CursorKind.VAR_DECL) or "using " in text:
        value = text.find(" = ", text.find(f" {cursor.spelling} "))
        if value > 0 and ("detail::" in text[value:] or cursor.kind == CursorKind.CONCEPT_DECL):
            text = text[:value]
    text = HIDDEN.sub("…", re.sub(r" requires .*| =$", "", text)).replace("…()", "…")
    scope = cursor.semantic_parent
    if scope.kind == CursorKind.NAMESPACE and scope.spelling in INNER_NAMESPACES:
        text = re.sub(rf"\b{cursor.spelling}\b", rf"{scope.spelling}::\g<0>", text, count=1)
    return re.sub(r"(<|, )…(?=(\.\.\.)? [A-Z])", r"\1class", text)


def is_listed(cursor: Cursor) -> bool:
    if not cursor.kind.is_declaration() and cursor.kind != CursorKind.CONCEPT_DECL:
        return False
    if cursor.kind in UNNAMED or cursor.spelling.startswith(("_", "<deduction", "interlane_")):
        return False
    if cursor.kind in CLASSES and not cursor.is_definition():
        return False
    is_defined_elsewhere = cursor.semantic_parent != cursor.lexical_parent
    is_closed = cursor.access_specifier in (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED)
    return not (is_closed or is_defined_elsewhere and cursor.lexical_parent.kind not in CLASSES)


def members_of(cursor: Cursor) -> Iterator[Cursor]:
    """With those that it inherits from a class in `detail`."""
    for child in cursor.get_children():
        if child.kind == CursorKind.FRIEND_DECL:
            yield from (c for c in child.get_children() if c.spelling.startswith("operator"))
        elif child.kind == CursorKind.CXX_BASE_SPECIFIER:
            names = [c.referenced for c in child.get_children() if c.referenced]
            base = next((name for name in names if name.kind in CLASSES), None)
            is_public = child.access_specifier == AccessSpecifier.PUBLIC
            if is_public and base and base.semantic_parent.spelling == "detail":
                yield from members_of(base.get_definition() or base)
        elif is_listed(child):
            yield child


def entries_of(cursors: list[Cursor], are_members: bool = False) -> list[Entry]:
    """An overload without a comment shares that of the one before, as does the very next line."""
    entries: list[Entry] = []
    for before, cursor in zip([None, *cursors], cursors, strict=False):
        name, signature, comment = cursor.spelling, signature_of(cursor), comment_of(cursor)
        is_inherited_constructor = (
            cursor.kind == CursorKind.USING_DECLARATION and name == cursor.lexical_parent.spelling
        )
        if (
            is_inherited_constructor
            or signature.endswith("= delete")
            or signature.endswith("= default")
            and not comment
        ):
            continue
        members = []
        if cursor.kind in (*CLASSES, CursorKind.ENUM_DECL):
            members = entries_of(list(members_of(cursor)), True)
        is_next = before and cursor.extent.start.line - before.extent.end.line <= 1
        is_next = is_next and not are_members and cursor.kind not in CLASSES
        is_shared = entries and (name in entries[-1].names or is_next)
        is_repeat = comment and entries and comment == entries[-1].comment and is_next
        if is_repeat or not comment and is_shared and (entries[-1].comment or not are_members):
            entries[-1].names.append(name)
            entries[-1].signatures.append(signature)
            entries[-1].members += members
            continue
        is_brief = cursor.kind not in (*DATA, CursorKind.CONSTRUCTOR) and "operator" not in name
        if are_members and not comment and is_brief:
            signature = name + "()" * ("(" in signature and "using " not in signature)
        elif are_members and not comment and "operator" in name:
            signature = re.sub(r".*?(operator ?(\(\)|[^(]+)).*", r"\1", signature)
        entries.append(Entry([name], [signature], comment, members))
    return entries


def declarations(scope: Cursor) -> Iterator[Cursor]:
    for child in scope.get_children():
        if child.kind == CursorKind.NAMESPACE:
            if child.spelling in ("interlane", *INNER_NAMESPACES):
                yield from declarations(child)
        elif scope.kind == CursorKind.NAMESPACE and is_listed(child):
            yield child


def parse(headers: list[Path]) -> Cursor:
    # The wheel of libclang lacks the headers that come with a compiler, such as <stddef.h>.
    builtin = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    options = ["-std=c++20", "-ferror-limit=0", "-D__CUDACC__", f"-I{INCLUDE.parent}", "-I/stubs"]
    options += ["-idirafter", builtin, *(f"-D{macro}=" for macro in EMPTY_MACROS.split())]
    files = [("all.cpp", "".join(f'#include "{header}"\n' for header in headers))]
    files += [(f"/stubs/{name}", f"#pragma once\n{text}") for name, text in STUBS.items()]
    flags = TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    unit = TranslationUnit.from_source("all.cpp", options, files, flags)
    for fault in unit.diagnostics:
        is_ours = str(fault.location.file).startswith(str(INCLUDE))
        if fault.severity >= (Diagnostic.Error if is_ours else Diagnostic.Fatal):
            sys.exit(f"{fault}\nIf that is a name of CUDA, HIP or MPI, declare it in STUBS.")
    return unit.cursor


def macros(header: Path) -> list[Entry]:
    found = re.finditer(rb"(?m)^#define (INTERLANE_(?!DETAIL)\w+)(\(.*?\))?", source(str(header)))
    entries: dict[bytes, Entry] = {}
    for match in found:
        comment = comment_before(str(header), match.start())
        entries.setdefault(match[1], Entry([match[1].decode()], [match[0].decode()], comment))
    return [e for name, e in entries.items() if b"#undef " + name not in source(str(header))]


def cpp_page(missing: list[str]) -> Iterator[str]:
    headers = sorted(path for path in INCLUDE.rglob("*") if path.suffix in (".hpp", ".cuh"))
    cursors = list(declarations(parse(headers)))
    yield "# C++ reference\n"
    yield "`./dev format` writes this page from [the headers' comments](../include/interlane)."
    yield "Every name is in the namespace `interlane`. Include one of the headers in the first"
    yield "section, since the paths of the others may change."
    yield "A `…` stands for a private type. Constraints, `noexcept` and attributes are left out.\n"
    yield contents(list(CPP_TOPICS.values()))
    topics: dict[str, list[str]] = {folder: [] for folder in CPP_TOPICS}
    for header in headers:
        name = header.relative_to(INCLUDE)
        entries = macros(header)
        entries += entries_of([c for c in cursors if c.location.file.name == str(header)])
        missing += [f"{name}: {e.signatures[0]}" for e in entries if not e.comment]
        lines = topics[str(name.parent)]
        if entries or header.parent == INCLUDE:
            lines += [f"\n### {name}\n"]
            if opening := re.match(r"#pragma once\n\n((//.*\n)+)\n", header.read_text()):
                paragraphs = re.sub(r"(?m)^// ?", "", opening[1]).split("\n\n")
                lines += [f"{prose(text)}\n" for text in paragraphs if not DIAGRAM.search(text)]
            lines += bullets(entries)
    for folder, lines in topics.items():
        yield f"\n## {CPP_TOPICS[folder]}"
        yield from lines


# Python


def call_of(function: ast.FunctionDef) -> str:
    """Without the types of the arguments, which the docstring gives in words."""
    if any(ast.unparse(mark).endswith("property") for mark in function.decorator_list):
        return f"{function.name}: {ast.unparse(function.returns or ast.Constant(None))}"
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(function.args))
    result = ast.unparse(function.returns) if function.returns else "None"
    is_told = result != "None" and not re.search(r"\b(_|Any\b)", result)
    return f"{function.name}({arguments})" + f" -> {result}" * is_told


def definitions(body: list[ast.stmt]) -> dict[str, ast.FunctionDef | ast.ClassDef]:
    """Of several overloads the last one, which has the docstring."""
    return {n.name: n for n in body if isinstance(n, ast.FunctionDef | ast.ClassDef)}


def constructor_of(owner: ast.ClassDef) -> str:
    methods = definitions(owner.body)
    found = methods.get("__new__") or methods.get("__init__")
    if isinstance(found, ast.FunctionDef):
        return call_of(found).replace(found.name, owner.name).split(" -> ")[0]
    members = [ast.unparse(n.target) for n in owner.body if isinstance(n, ast.AnnAssign)]
    return f"{owner.name}({', '.join(m for m in members if not m.startswith('_'))})"


def python_members(owner: ast.ClassDef) -> Iterator[Entry]:
    for node, after in zip(owner.body, [*owner.body[1:], None], strict=True):
        if isinstance(node, ast.AnnAssign) and not ast.unparse(node).startswith("_"):
            text = after.value if isinstance(after, ast.Expr) else None
            comment = str(text.value) if isinstance(text, ast.Constant) else ""
            yield Entry(
                [], [f"{ast.unparse(node.target)}: {ast.unparse(node.annotation)}"], comment
            )
    for name, node in definitions(owner.body).items():
        comment = ast.get_docstring(node) or ""
        if not isinstance(node, ast.FunctionDef):
            continue
        if name in ("__getitem__", "__setitem__") and comment:
            yield Entry([], ["self[key]" + " = values" * (name == "__setitem__")], comment)
        elif not name.startswith("_"):
            yield Entry([], [call_of(node)], comment)


def docstring(text: str) -> Iterator[str]:
    """Examples and indented lists keep their lines."""
    for paragraph in text.split("\n\n"):
        is_shaped = paragraph.startswith(">>>") or re.search(r"(?m)^ ", paragraph)
        yield (
            f"```\n{paragraph}\n```\n"
            if is_shaped
            else f"{prose(paragraph)}\n".replace("::\n", ":\n")
        )


def python_page(missing: list[str]) -> Iterator[str]:
    top = ast.parse((PACKAGE / "__init__.py").read_text()).body
    found = definitions(top)
    public: list[str] = []
    for node in top:
        if isinstance(node, ast.ImportFrom) and node.module:
            module = definitions(ast.parse((PACKAGE / f"{node.module}.py").read_text()).body)
            found |= {alias.name: module[alias.name] for alias in node.names}
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            public = ast.literal_eval(node.value)
    if unplaced := set(public) ^ set(" ".join(PYTHON_TOPICS.values()).split()):
        sys.exit(f"PYTHON_TOPICS and __all__ differ in {', '.join(sorted(unplaced))}")
    yield "# Python reference\n"
    yield "`./dev format` writes this page from the docstrings, which `help()` also shows."
    yield "[Python](python.md) is the guide. `AnyArray` is a `numpy.ndarray` or an `Array`, `Dtype`"
    yield "a `numpy.dtype`, and `Shape` a tuple of integers.\n"
    yield contents(list(PYTHON_TOPICS))
    for topic, names in PYTHON_TOPICS.items():
        yield f"\n## {topic}"
        for name in names.split():
            item = found[name]
            yield f"\n### {name}\n"
            if isinstance(item, ast.FunctionDef):
                yield f"`{call_of(item)}`\n"
            elif name.endswith(("Error", "Warning")):
                yield f"`class {name}({', '.join(map(ast.unparse, item.bases))})`\n"
            elif name in CONSTRUCTED:
                yield f"`{constructor_of(item)}`\n"
            if not (text := ast.get_docstring(item) or ""):
                missing.append(f"interlane.{name}")
            yield from docstring(text)
            if isinstance(item, ast.ClassDef):
                yield from bullets(list(python_members(item)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing")
    is_check = parser.parse_args().check
    missing: list[str] = []
    faults = []
    for name, lines in ("cpp", cpp_page(missing)), ("python", python_page(missing)):
        page = ROOT / "docs" / f"reference-{name}.md"
        text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip() + "\n"
        if not is_check:
            page.write_text(text, "utf-8")
        elif not page.exists() or page.read_text("utf-8") != text:
            faults.append(f"docs/{page.name} is out of date; ./dev format writes it")
    faults += [f"{name} has no comment" for name in missing]
    print("\n".join(faults) or "the reference has every public name")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
