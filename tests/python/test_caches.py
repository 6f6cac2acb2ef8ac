"""No cache answers for an input that differs, or grows without bound."""

import gc
import weakref

import interlane
import numpy as np
import pytest
from interlane import _cache


def as_array(array):
    return interlane.convert(array, "soa")


def as_column(array):
    return interlane.convert({"p": array["p"]})


def as_selection(array):
    return interlane.convert(array, fields=["p"])


@pytest.mark.parametrize("convert", [as_array, as_column, as_selection])
@pytest.mark.parametrize("shape", [(), (2,)])
def test_names_assigned_to_a_nested_dtype_are_noticed(convert, shape):
    array = np.zeros(3, [("p", [("x", "f4"), ("y", "f4")], shape)])
    array["p"]["y"] = 1
    before = convert(array)
    array.dtype["p"].base.names = "y", "x"
    assert (convert(array)["p.x"] == 1).all()
    assert (before["p.x"] == 0).all()
    array.dtype["p"].base.names = "x", "y"
    assert (convert(array)["p.x"] == 0).all()


@pytest.mark.parametrize("convert", [as_array, as_column, as_selection])
def test_dtypes_that_differ_only_in_metadata_keep_their_own(convert):
    for metadata in None, {"a": "b"}, {"a": "c"}, {"a": 1}, {"a": True}, {"a": [1.0]}, None:
        leaf = np.dtype("i4", metadata=metadata) if metadata else np.dtype("i4")
        kept = convert(np.zeros(2, [("p", leaf)])).dtype["p"].metadata
        assert repr(kept and dict(kept)) == repr(metadata)


def test_dtypes_that_differ_only_in_alignment_or_titles_keep_their_own():
    for align in False, True, False:
        dtype = np.dtype([("a", "f4"), ("b", "f4")], align=align)
        assert as_array(np.zeros(2, dtype)).dtype.isalignedstruct == align
    for title in 1, True, 1.0, "one":
        kept = as_array(np.zeros(2, [((title, "a"), "f4")])).dtype.fields["a"][2]
        assert repr(kept) == repr(title)


def test_the_caches_forget_records_when_their_bytes_add_up(monkeypatch):
    monkeypatch.setattr(_cache, "MOST_BYTES", 2 << 20)
    _cache.clear_caches()
    types = []
    for width in range(2000, 2020):
        records = interlane.convert(np.zeros((2, width), "i2"), "soa")
        types.append(weakref.ref(records._fixed.record))
    del records
    gc.collect()
    assert 1 <= sum(held() is not None for held in types) <= 4
    _cache.clear_caches()
    assert not any(held() for held in types)
