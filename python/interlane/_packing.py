"""Variable-length records, packed so that each GPU thread reads its own shared-memory bank."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _core
from ._arguments import CPU, device_name, kind_of, whole_number
from ._array import AnyArray, lend
from ._borrow import as_numpy, of_items
from ._columns import index_of, note_dropped_index
from ._describe import describe
from ._errors import warn
from ._fields import Fields, parse_choice, takes_all
from ._kinds import Kind, recognize
from ._lists import cast_lists, item_types, view_of_table
from ._ragged import LIST_FIELD, holds_objects, join_rows
from ._record_type import Dtype, RecordType
from ._records import Records, adopt
from ._sparse import canonical
from ._table import Table, dense_copy, in_one_view
from ._work import Work


@dataclass(frozen=True)
class Origin:
    """What `unpack` needs to give back what went in."""

    kind: str = "records"
    record: RecordType | None = None
    items: Mapping[str, Dtype] = field(default_factory=dict)
    name: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)


class Packed:
    """Interleaved records: word w of lane l is at byte 4 * (w * lanes + l) of its tile.

    `pack` and `load_packed` make them. They are read-only.
    """

    __module__ = "interlane"
    __slots__ = ("__weakref__", "_gpu", "_origin", "_packed")

    def __init__(self, packed: _core.Packed, gpu: int, origin: Origin) -> None:
        if not isinstance(packed, _core.Packed):
            raise TypeError("Packed records come from interlane.pack() and load_packed()")
        self._packed = packed
        self._gpu = gpu
        self._origin = origin

    def __len__(self) -> int:
        return len(self._packed)

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda"."""
        return "cpu" if self._gpu == CPU else "cuda"

    @property
    def lanes(self) -> int:
        return self._packed.lanes

    @property
    def sort_window(self) -> int:
        """Each run of this many records is ordered from long to short."""
        return self._packed.sort_window

    @property
    def padding_ratio(self) -> float:
        """The bytes stored over the useful ones."""
        return self._packed.padding_ratio

    @property
    def bytes(self) -> AnyArray:
        """All tiles as uint8, on the records' device and without a copy."""
        return lend(of_items(self._packed.bytes(self._gpu), np.dtype(np.uint8), writable=False))

    @property
    def tile_offsets(self) -> np.ndarray[Any, Any]:
        """Where each tile starts in `bytes`, and then where the last ends."""
        return as_numpy(of_items(self._packed.tile_offsets(), np.dtype(np.int64)))

    @property
    def permutation(self) -> np.ndarray[Any, Any]:
        """For each slot, the original index of its record."""
        return as_numpy(of_items(self._packed.permutation(), np.dtype(np.int64)))

    def __repr__(self) -> str:
        return (
            f"<interlane.Packed: {len(self):,} in {self.lanes} lanes on {device_name(self._gpu)}, "
            f"sort window {self.sort_window:,}, padding ratio {self.padding_ratio:.2f}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        state = {
            "records": _unpacked_records(self),
            "kind": self._origin.kind,
            "lanes": self.lanes,
            "sort_window": self.sort_window,
            "device": device_name(self._gpu),
        }
        return unpickle_packed, (state,)


def unpickle_packed(state: dict[str, Any]) -> Packed:
    """Pickles name this function, so it stays here and keeps reading these keys."""
    made = pack(state["records"], **{key: state[key] for key in ("lanes", "sort_window", "device")})
    return Packed(made._packed, made._gpu, replace(made._origin, kind=state["kind"]))


def warn_of_vocabularies(table: Table, done: str) -> None:
    for name in table.vocabularies or ():
        warn(f"the codes are {done} without the vocabulary of {name!r}, which convert() gives")


def _to_pack(data: Any) -> tuple[Any, str]:
    """The data as `describe` takes it, and what `unpack` makes of it."""
    kind = recognize(data)
    if kind is Kind.SEQUENCE:
        return join_rows(data, "the data"), "rows"
    if kind is Kind.ARRAY and holds_objects(data):
        if (index := index_of(data)) is not None:
            note_dropped_index(index, {})
        return join_rows(list(data), "the data"), "rows"
    if kind is Kind.RAGGED:
        return data, "ragged"
    if kind is Kind.SPARSE:
        return data, "csr_matrix" if type(data).__name__.endswith("matrix") else "csr_array"
    if kind is Kind.COLUMNS or kind is Kind.ARROW:
        return data, "records"
    raise TypeError(
        "pack() takes a sparse matrix, a list of arrays, a Ragged, a dict, Records or Arrow, "
        f"not {kind_of(data)}"
    )


def pack(
    data: Any,
    lanes: int = 32,
    *,
    sort_window: int | str | None = None,
    device: Any = None,
    fields: Fields | None = None,
    dtype: Any = None,
    overflow: str | None = None,
    missing: Any = None,
    stream: Any = None,
    threads: int = 0,
) -> Packed:
    """Packs variable-length records where they lie, on the CPU or a GPU.

    Args:
        data: A sparse matrix of SciPy or CuPy, a list of arrays, a Ragged, Records or Arrow
            data with lists, or a dict or frame of arrays and of these.
        lanes: The records in a tile: 32 or 64 for GPUs, 8 or 16 for CPUs.
        sort_window: Each run of this many records is ordered from long to short. 1 keeps the
            order, "all" sorts everything, and None picks the smallest that keeps the padding low.
        device, fields, dtype, overflow, missing, stream, threads: As for `convert`.

    >>> rows = [np.array([1, 2], "i4"), np.array([3, 4, 5], "i4")]
    >>> packed = interlane.pack(rows, lanes=8, sort_window=1)
    >>> packed.bytes.view("i4").reshape(-1, 8)[:, :2]  # the lengths, then the values
    array([[2, 3],
           [1, 3],
           [2, 4],
           [0, 5]], dtype=int32)
    """
    lanes = whole_number("lanes", lanes)
    if isinstance(sort_window, str) and sort_window != "all":
        raise ValueError(f"sort_window must be a number, 'all' or None, not {sort_window!r}")
    window = 2**64 - 1 if sort_window == "all" else 0
    if sort_window not in (None, "all"):
        window = whole_number("sort_window", sort_window, least=1)
    chosen = parse_choice(fields, dtype, overflow, missing)
    data, kind = _to_pack(data)
    with Work(stream, threads) as work:
        table = in_one_view(describe(data, chosen, work, rows_are_lists=True), work)
        cast_lists(table, chosen, work)
        warn_of_vocabularies(table, "packed")
        items = item_types(table)
        for name, held in table.lists.items():
            if held.offsets.gpu != held.values.gpu:
                moved = dense_copy(held.offsets, held.values.gpu, work)
                table.lists[name] = replace(held, offsets=moved)
        gpu = work.target(device, table.gpu)
        packed = _core.pack(view_of_table(table, work), lanes, window, work.start())
        if gpu != table.gpu:
            packed = packed.to(gpu, work)
    kind = kind if takes_all(chosen) else "records"
    return Packed(packed, gpu, Origin(kind, table.record, items, table.name, dict(table.metadata)))


def _unpacked_records(packed: Packed) -> Records:
    origin = packed._origin
    table = packed._packed.unpack()
    return adopt(table, origin.record, CPU, origin.name, origin.metadata, origin.items)


def unpack(packed: Packed) -> Any:
    """What went into `pack`, in its order and in host memory.

    That is a SciPy matrix, a list of arrays or a Ragged. A dict, Records and a file give Records.

    >>> interlane.unpack(interlane.pack([np.arange(2), np.arange(3)]))
    [array([0, 1]), array([0, 1, 2])]
    """
    if not isinstance(packed, Packed):
        raise TypeError(f"unpack() takes what pack() or load_packed() gave, not {kind_of(packed)}")
    records, kind = _unpacked_records(packed), packed._origin.kind
    if kind == "rows":
        rows: Sequence[Any] = list(records[LIST_FIELD])
        return rows
    if kind == "csr_matrix":
        import scipy.sparse

        return scipy.sparse.csr_matrix(records.to_scipy())
    if kind == "csr_array":
        return records.to_scipy()
    return records[LIST_FIELD] if kind == "ragged" else records


def in_rising_order(data: Any) -> Any:
    """For text formats, whose readers want each column of a matrix's row once and in order."""
    if isinstance(data, Packed) and data._origin.kind in ("csr_matrix", "csr_array"):
        data = unpack(data)
    return canonical(data) if recognize(data) is Kind.SPARSE else data
