"""A file has one set of metadata, and each of its tables has its own in Python.

What all tables agree on is the file's. The rest is kept under keys that name the table.
"""

from collections.abc import Mapping
from urllib.parse import quote, unquote

from ._arguments import text

_TABLE_PREFIX = "interlane.table/"
_PLY_HEADER = "interlane.ply_header"


def joined_metadata(tables: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    holders: dict[str, dict[str, str]] = {}
    for name, metadata in tables.items():
        for key, value in metadata.items():
            held = holders.setdefault(text("a key of metadata", key), {})
            held[name] = text(f"metadata[{key!r}]", value)
    joined = {}
    for key, values in holders.items():
        # The writer of a PLY takes from a header only what fits, so tables may share any.
        if key == _PLY_HEADER or (len(values) == len(tables) and len(set(values.values())) == 1):
            joined[key] = next(iter(values.values()))
        for name, value in values.items():
            if value != joined.get(key):
                joined[f"{_TABLE_PREFIX}{quote(name, '', errors='surrogateescape')}/{key}"] = value
    return joined


class FileMetadata:
    def __init__(self, joined: Mapping[str, str]) -> None:
        self.shared: dict[str, str] = {}
        self._own: dict[str, dict[str, str]] = {}
        for key, value in joined.items():
            if key.startswith(_TABLE_PREFIX) and key.count("/") > 1:
                _, name, own_key = key.split("/", 2)
                self._own.setdefault(unquote(name, errors="surrogateescape"), {})[own_key] = value
            else:
                self.shared[key] = value

    def of_table(self, name: str) -> dict[str, str]:
        return self.shared | self._own.get(name, {})
