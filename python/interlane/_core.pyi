"""The extension module. A GPU is named by its index, and the CPU by -1."""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, TypeAlias

from typing_extensions import Self

from ._record_type import RecordType
from ._records import Records
from ._table import Table

_Field: TypeAlias = tuple[str, tuple[str, int, dict[str, str]] | Schema, Sequence[int], int]
_Entry: TypeAlias = tuple[tuple[str, ...], tuple[str, ...], bool, bool, Change | None]
_Lists: TypeAlias = Sequence[tuple[str, View, View]]
_Item: TypeAlias = tuple[int, int, int]
_Ranked: TypeAlias = tuple[str, float, float | None, bool, float | None, str]
_OwnedTable: TypeAlias = tuple[
    int, tuple[Schema, str, Block] | None, list[tuple[str, Schema, Block, Block]]
]

version: str
max_leaves: int

class Schema:
    text: Final[str]
    size: Final[int]
    alignment: Final[int]
    value_bytes: Final[int]
    is_native: Final[bool]
    def __init__(self, text: str, /) -> None: ...
    @staticmethod
    def placed(fields: Sequence[_Field], size: int, alignment: int, /) -> Schema: ...
    def native(self) -> Schema: ...
    def default_layout(self) -> str: ...
    def fields(self) -> list[_Field]: ...
    def find(self, name: str, /) -> tuple[list[int], list[int]] | None: ...

class Change:
    """These are the keywords of `field`, and most can only be set."""

    dtype: str
    scale: Sequence[float]
    offset: Sequence[float]
    bits: tuple[int, int]
    shape: Sequence[int]
    axes: Sequence[int]
    missing: float
    overflow: int
    codes: bool
    stored: str

class Defaults:
    has_type: Final[bool]
    matrix: Final[str]
    def __init__(
        self,
        dtype: str | None,
        missing: float | None,
        overflow: int | None,
        matrix: str,
        codes: bool,
        /,
    ) -> None: ...

class SelectionOptions:
    def __init__(
        self,
        lists: Sequence[str],
        row_labels: Sequence[str],
        null_masks: Sequence[tuple[str, str]],
        /,
    ) -> None: ...

class Selection:
    text: Final[str]
    defaults: Final[Defaults]
    def __init__(self, given: str | Sequence[_Entry], defaults: Defaults | None, /) -> None: ...
    def entries(self) -> list[_Entry]: ...
    def inverse(self) -> Selection: ...
    def cast_columns(self, names: Sequence[str], /) -> list[str]: ...
    def needs(self, names: Sequence[str], row_labels: Sequence[str], /) -> list[str]: ...
    def coded_columns(self, names: Sequence[str], /) -> list[str]: ...
    def split_for(
        self, source: Schema, table: SelectionOptions, out: Schema, /
    ) -> tuple[Selection, Selection] | None: ...
    def resolve(self, record: Schema | None, table: SelectionOptions, /) -> Selected: ...

class Selected:
    schema: Final[Schema | None]
    origins: Final[list[str]]
    changes_values: Final[bool]
    lists: Final[list[tuple[str, str]]]

class Arrangement:
    layout: Final[str]
    width: Final[int]
    run_count: Final[int]
    def __init__(self, schema: Schema, layout: str, /) -> None: ...

class Work:
    held: Final[list[object]]
    written_tensors: Final[list[object]]
    gpu: Final[int]
    stream: Final[int]
    threads: int
    is_repeatable: bool
    waits: bool
    def give_stream(self, stream: int, /) -> None: ...
    def use_gpu(self, gpu: int, /) -> int: ...
    def follow(self, lender: int | None, /) -> None: ...
    def use(self, block: Block, /) -> None: ...
    def start(self) -> Self: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *failure: object) -> None: ...

class Block:
    address: Final[int]
    size: Final[int]
    gpu: Final[int]
    lent: bool
    frozen: bool
    def precede(self, stream: int, /) -> None: ...
    def wait(self) -> None: ...

class View:
    schema: Final[Schema]
    changes_values: Final[bool]
    @staticmethod
    def of_block(records: Arrangement, address: int, count: int, gpu: int, /) -> View: ...
    @staticmethod
    def of_fields(
        schema: Schema, fields: Sequence[tuple[int, int, Sequence[int]]], count: int, gpu: int, /
    ) -> View: ...
    @staticmethod
    def of_structs(schema: Schema, address: int, stride: int, count: int, gpu: int, /) -> View: ...
    def __len__(self) -> int: ...
    def select(self, fields: Selected, /) -> View: ...
    def locate(self, name: str, /) -> tuple[int, int, list[int]] | None: ...
    def leaf_places(self) -> list[tuple[str, int, int]]: ...
    def read_only(self) -> View: ...

class TableView:
    name: str
    metadata: dict[str, str]
    def __init__(self, batches: Sequence[View], lists: _Lists, /) -> None: ...
    def __len__(self) -> int: ...
    def records(self) -> list[View]: ...
    def lists(self) -> list[tuple[str, list[View]]]: ...
    def keep_rows(self, first: int, count: int, /) -> None: ...

class Stored:
    record: Final[RecordType]
    arranged: Final[Arrangement]
    block: Final[Block]
    view: Final[View]
    count: Final[int]
    gpu: Final[int]
    serial: Final[int]
    is_whole: Final[bool]
    is_plain: Final[bool]
    is_writable: Final[bool]
    @staticmethod
    def whole(record: RecordType, arranged: Arrangement, block: Block, count: int, /) -> Stored: ...
    @staticmethod
    def mapped(
        record: RecordType, arranged: Arrangement, block: Block, view: View, /
    ) -> Stored: ...
    def slice(self, first: int, count: int, /) -> Stored: ...
    def read_only(self) -> Stored: ...
    def field(self, name: str, /) -> Any: ...
    def fields(self) -> dict[str, Any] | None: ...
    def capsules(self, items: dict[str, _Item], stream: int, /) -> dict[str, Any] | None: ...

class Kind(enum.Enum):
    zeros = 0
    concat = 1
    gather = 2
    scatter = 3
    sort_by_key = 4
    bin_by_key = 5
    copy_if = 6
    remove_copy_if = 7
    concat_lists = 8
    gather_list = 9
    pad_list = 10

class Job:
    def __init__(
        self,
        kind: Kind,
        results: Sequence[tuple[RecordType | None, Arrangement]] = (),
        gpu: int = -1,
        size: int | None = None,
        list_name: str = "",
        fill: bytes = b"",
        truncates: bool = False,
    ) -> None: ...

class Batches:
    def next(self) -> _OwnedTable | None: ...

class PyfrMatrix:
    tile_width: Final[int]
    leading_dimension: Final[int]
    blocks: Final[int]
    nbytes: Final[int]
    def __init__(
        self,
        item: Schema,
        shape: Sequence[int],
        backend: int,
        wavefront: int,
        alignment: int,
        precision: int,
        /,
    ) -> None: ...
    def _view(self, address: int, gpu: int, /) -> View: ...

class Packed:
    lanes: Final[int]
    sort_window: Final[int]
    padding_ratio: Final[float]
    def __len__(self) -> int: ...
    def bytes(self, gpu: int, /) -> Block: ...
    def tile_offsets(self) -> Block: ...
    def permutation(self) -> Block: ...
    def unpack(self) -> _OwnedTable: ...
    def to(self, gpu: int, work: Work, /) -> Packed: ...

class File:
    def __init__(
        self, path: bytes, record: Schema | None, format: int | None, threads: int, /
    ) -> None: ...
    def names(self) -> list[str]: ...
    def choose(self, table: str | None, fields: Selection | None, /) -> None: ...
    def outline(self) -> tuple[str, int, Schema | None, str, dict[str, str], list[str]]: ...
    def slice(self, first: int, count: int, /) -> None: ...
    def map(self) -> tuple[Block, View | None, list[tuple[str, View, View]]]: ...
    def batches(self, count: int, layout: str | None, work: Work, /) -> Batches: ...
    def read(
        self, layout: str | None, work: Work, /
    ) -> tuple[list[tuple[str, _OwnedTable, dict[str, str]]], dict[str, str], list[str]]: ...
    def packed(
        self, table: str | None, /
    ) -> tuple[str, Schema | None, Packed, dict[str, str], list[str]]: ...

def metadata_after(
    fields: Selection, record: Schema | None, metadata: Mapping[str, str]
) -> dict[str, str]: ...
def other_selection_to_save(
    given: Selection,
    format: int,
    table: str,
    record: Schema | None,
    untyped: Sequence[str],
    metadata: Mapping[str, str],
    /,
) -> Selection | None: ...

class Output:
    format: Final[str]
    def __init__(
        self,
        path: bytes,
        layout: str | None,
        format: int | None,
        ply_encoding: int | None,
        symmetry: int,
        index_base: int | None,
        /,
    ) -> None: ...
    def save(
        self,
        tables: Sequence[tuple[TableView, bool]],
        metadata: Mapping[str, str],
        applied: Selection | None,
        review: Callable[[list[str]], None],
        work: Work,
        /,
    ) -> None: ...
    def save_packed(
        self,
        packed: Packed,
        name: str,
        metadata: Mapping[str, str],
        review: Callable[[list[str]], None],
        work: Work,
        /,
    ) -> None: ...

file_choices: dict[str, list[str]]

def layout_text(text: str, /) -> str: ...
def numpy_form(
    record: Schema, metadata: dict[str, str], /
) -> tuple[Schema, bool, dict[str, str]]: ...
def numpy_metadata(record: Schema, plain: bool, titles: dict[str, str], /) -> dict[str, str]: ...
def cuda_available() -> bool: ...
def cuda_unavailable_reason() -> str: ...
def current_gpu() -> int: ...
def gpu_of(address: int, /) -> int: ...
def address_of(array: object, /) -> int: ...
def integers_of(items: object, /) -> Any: ...
def run(
    job: Job,
    sources: Sequence[View],
    out: View | None,
    numbers: View | None,
    work: Work,
    call: tuple[Any, ...] | None,
    /,
) -> Any: ...
def repeat(call: tuple[Any, ...], stream: object, threads: object, /) -> Any: ...
def make_records(
    count: int, gpu: int, stored: Stored | None, like: Table | Records | None, /
) -> Records:
    """They have no lists yet, and the name, the metadata and the vocabularies of `like`."""

def repeated(stored: Stored, data: object, /) -> Records:
    """Records of what `repeat` gave."""

def forget_recipes() -> None: ...
def connect(parts: object, /) -> None: ...
def batches_of(
    rows: TableView, count: int, layout: str | None, gpu: int, work: Work, /
) -> Batches: ...
def release_memory() -> None: ...
def match_notes(source: Schema, target: Schema, /) -> list[str]: ...
def all_zero_or_one(integers: View, work: Work, /) -> bool: ...
def change_layout(records: object, wanted: Arrangement, work: Work, /) -> None: ...
def is_shared(records: object, /) -> bool: ...
def flag_as_copied(capsule: object, /) -> None: ...
def open_capsule(
    capsule: object, /
) -> tuple[int, tuple[int, ...], tuple[int, ...], _Item, bool, object, bool]: ...
def make_tensor(
    address: int,
    shape: Sequence[int],
    strides: Sequence[int],
    item: _Item,
    gpu: int,
    writable: bool,
    owner: object,
    /,
) -> Any: ...
def describe_arrow(capsules: tuple[object, ...], /) -> tuple[list[str] | None, dict[str, str]]: ...
def read_arrow(
    capsules: tuple[object, ...], fields: Selection | None, column: str, once: bool, /
) -> TableView: ...
def is_unread(stream: object, /) -> bool: ...
def null_masks(rows: TableView, /) -> tuple[tuple[str, str], ...]: ...
def vocabularies(
    rows: TableView, /
) -> dict[str, list[str] | list[bytes] | tuple[Schema, Block]]: ...
def join_lists(rows: TableView, /) -> list[tuple[str, bool, Schema, Block, Block]]: ...
def write_arrow_array(rows: TableView, owner: object, work: Work, /) -> tuple[Any, Any]: ...
def write_arrow_stream(rows: TableView, owner: object, work: Work, /) -> tuple[Any]: ...
def pack(rows: TableView, lanes: int, window: int, work: Work, /) -> Packed: ...
def explain(
    schema: Schema, layout: str, fields: Selection, /
) -> tuple[int, int, int, int, int, int]: ...
def kernel_text(read: Selection, write: Selection, settings: str, weight: float, /) -> str: ...
def advise_on_trace(
    path: bytes, calibration: bytes, header: bytes, type_name: str, /
) -> tuple[str, str, str]: ...
def profile(
    command: list[bytes], path: bytes, calibration: bytes, header: bytes, type_name: str, /
) -> tuple[tuple[str, str, str], int]: ...
def advise(
    schema: Schema,
    count: int,
    kernels: Sequence[str],
    current: str,
    calibration: bytes,
    measure: bool,
    /,
) -> tuple[list[_Ranked], bool, list[str], str, tuple[float, bool, list[str], str] | None]: ...
