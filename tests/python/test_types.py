"""How dtypes and record text say the same things."""

import pickle

import interlane
import numpy as np
import pytest
from oracle import XYZRGB, bits, random_array


def labelled(dtype, **labels):
    return np.dtype(dtype, metadata=labels)


@pytest.mark.parametrize(
    ("dtype", "text"),
    [
        ("?", "bool"),
        ("f2", "f16"),
        ("g", "longdouble"),
        ("c8", "complex64"),
        ("S5", "string5"),
        ("U3", "unicode3"),
        ("V7", "bytes7"),
        ("M8", "datetime"),
        ("m8[10ms]", "duration(unit=10ms)"),
        (labelled("M8[s]", timezone="Asia/Tokyo"), 'datetime(timezone="Asia/Tokyo" unit=s)'),
        (labelled("f8", unit="km"), "f64(unit=km)"),
        (labelled("V2", type="posit16"), "bytes2(type=posit16)"),
    ],
)
def test_a_dtype_and_its_record_text_give_each_other(dtype, text):
    dtype = np.dtype(dtype)
    assert interlane.zeros([("v", dtype)], 1).schema == f"v:{text}"
    made = interlane.zeros(f"v:{text}", 1).dtype["v"]
    assert (made, made.metadata) == (dtype, dtype.metadata)


def test_a_type_of_ml_dtypes_is_a_label():
    eighths = np.dtype(pytest.importorskip("ml_dtypes").float8_e5m2)
    assert interlane.zeros([("v", eighths)], 1).schema == "v:bytes1(type=float8_e5m2)"
    assert interlane.zeros("v:bytes1(type=float8_e5m2)", 1).dtype["v"] == eighths


def test_a_label_never_makes_a_dtype_of_objects():
    assert interlane.zeros("v:bytes8(type=object)", 1).dtype["v"] == "V8"
    with pytest.raises(ValueError, match='NumPy has no type for field "v"'):
        interlane.zeros('v:datetime(unit="s],O,M8[s")', 1)


def test_big_endian_record_text_is_that_dtype_and_held_in_native_order():
    records = interlane.zeros("a:>u16 b:>bf16", 1)
    records["a"], records["b"] = 1, 1.0
    assert (records.schema, records.dtype["a"]) == ("a:u16 b:bf16", ">u2")
    assert records.to_numpy().tobytes() == b"\x00\x01\x80\x3f"


def test_alignments_and_other_labels_outlast_a_pickle_and_a_selection():
    records = interlane.zeros("a:u8 b:bytes16(align=16 source=lab)", 2, "columns")
    assert pickle.loads(pickle.dumps(records)).schema == records.schema
    assert interlane.convert(records, fields="c=b").schema == "c:bytes16(align=16 source=lab)"


def test_the_algorithms_read_and_write_big_endian_records():
    big = random_array(XYZRGB.newbyteorder(">"), 100)
    order = np.random.default_rng(0).permutation(100).astype(">i4")
    assert bits(interlane.gather(big, order).to_numpy()) == bits(big[order])
    assert bits(interlane.copy_if(big, order < 30).to_numpy()) == bits(big[order < 30])
    out = np.zeros_like(big)
    interlane.gather(interlane.convert(big), order, out=out)
    assert bits(out) == bits(big[order])
    interlane.scatter(interlane.convert(out), order, out)
    assert bits(out) == bits(big)
