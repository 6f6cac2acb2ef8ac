"""CSR matrices as records with the lists `indices` and `values`, as the text formats have them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arguments import listed
from ._errors import warn
from ._lists import check_order, on_host
from ._ragged import Ragged, trusted
from ._table import List

COLUMNS_KEY = "interlane.columns"


def _check_indices(indices: Any, count: int) -> None:
    # Read as unsigned, a negative index is a large one, which saves a pass.
    if len(indices) and int(indices.view(indices.dtype.str.replace("i", "u")).max()) >= count:
        raise ValueError(f"the sparse matrix has an index outside its {count} rows or columns")


def _check(matrix: Any) -> None:
    """SciPy checks little when a matrix is made, and nothing when it converts one."""
    if len(matrix.shape) != 2:
        raise ValueError(f"a sparse matrix needs two axes, and this one has {len(matrix.shape)}")
    form = getattr(matrix, "format", None)
    if form not in ("coo", "csr", "csc", "bsr") or not isinstance(matrix.data, np.ndarray):
        return
    if form == "coo":
        _check_indices(matrix.row, matrix.shape[0])
        _check_indices(matrix.col, matrix.shape[1])
        return
    block = getattr(matrix, "blocksize", (1, 1))
    major, minor = (extent // size for extent, size in zip(matrix.shape, block, strict=True))
    if form == "csc":
        major, minor = minor, major
    if len(matrix.indptr) != major + 1:
        raise ValueError(
            f"the sparse matrix has {len(matrix.indptr)} offsets, and needs {major + 1}"
        )
    check_order(matrix.indptr, min(len(matrix.indices), len(matrix.data)), "the sparse matrix")
    _check_indices(matrix.indices[matrix.indptr[0] : matrix.indptr[-1]], minor)


def canonical(matrix: Any) -> Any:
    """As CSR with rising indices, and duplicates summed. The caller's matrix stays as it is."""
    _check(matrix)
    rows = matrix.tocsr()
    # A matrix remembers whether it is canonical, even if its arrays have changed since.
    rows = type(rows)((rows.data, rows.indices, rows.indptr), shape=rows.shape)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def lists_of(matrix: Any) -> tuple[dict[str, Ragged], dict[str, str]]:
    """The lists and the metadata."""
    _check(matrix)
    rows = matrix.tocsr()
    parts = {"indices": rows.indices, "values": rows.data}
    if rows.dtype.kind == "c":
        parts |= {"values": rows.data.real, "imaginary": rows.data.imag}
    lists = {name: trusted(rows.indptr, values) for name, values in parts.items()}
    return lists, {COLUMNS_KEY: str(rows.shape[1])}


def matrix_of(lists: Mapping[str, List], metadata: Mapping[str, str]) -> Any:
    import scipy.sparse

    if "indices" not in lists:
        known = f"the lists are {listed(lists)}" if lists else "these records have no lists"
        raise ValueError(f"a matrix needs the list 'indices', and {known}")
    offsets, indices = on_host(lists["indices"], "indices")
    if indices.dtype.kind not in "iu" or indices.ndim != 1 or indices.min(initial=0) < 0:
        raise ValueError("the list 'indices' must hold integers from 0 up")

    def values_of(name: str) -> np.ndarray[Any, Any]:
        starts, values = on_host(lists[name], name)
        if not np.array_equal(starts, offsets):
            raise ValueError(f"the lists 'indices' and {name!r} differ in their lengths")
        return values

    if "values" not in lists and len(lists) > 1:
        warn(f"none of the lists {listed(lists)} is named 'values', so each entry is 1")
    values = values_of("values") if "values" in lists else np.ones(len(indices))
    if "imaginary" in lists:
        values = values.astype(np.result_type(values, np.complex64))
        values.imag = values_of("imaginary")
    declared = metadata.get(COLUMNS_KEY, "")
    columns = max(
        int(declared) if declared.isdecimal() else 0, int(indices.max()) + 1 if len(indices) else 0
    )
    narrow = indices.itemsize <= 4 and max(columns, len(indices), len(offsets)) < 2**31
    index = np.int32 if narrow else np.int64
    # SciPy sorts and sums in place, so it gets arrays of its own.
    arrays = (values.copy(), indices.astype(index), offsets.astype(index))
    return scipy.sparse.csr_array(arrays, shape=(len(offsets) - 1, columns))
