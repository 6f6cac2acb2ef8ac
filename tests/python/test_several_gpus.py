"""Data on cuda:1 while GPU 0 is current, with the library that shows one GPU as several."""

import os
import subprocess
import sys

import interlane
import pytest
from oracle import ROOT

BUILD = ROOT / os.environ.get("INTERLANE_BUILD_PREFIX", "build")
PRETENDING = BUILD / "pretend" / "libinterlane.so"

PROGRAM = """
import ctypes, gc, os, pickle
import interlane, numpy as np

pretend = ctypes.CDLL(os.environ["LD_PRELOAD"])
pretend.interlane_pretend_in_the_driver()


class Tensor:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Interface:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


def check(name, work, expected):
    found = work()
    gc.collect()
    touched = pretend.interlane_take_touched_gpus()
    assert (found, touched) == (expected, 0b10), (name, found, bin(touched))


def on_gpu_1(layout="soa"):
    return interlane.convert({"k": np.array([2, 0, 1])}, layout, device="cuda:1")


def keys(records):
    assert records.device_index == 1
    return records["k"].to_numpy().tolist()


def after(change, layout="soa"):
    records = on_gpu_1(layout)
    change(records)
    return keys(records)


def saved():
    interlane.save("a.npy", on_gpu_1())
    return keys(interlane.load("a.npy", device="cuda:1"))


def packed():
    rows = interlane.convert({"l": interlane.Ragged([0, 1, 3], [4, 5, 6])}, device="cuda:1")
    return interlane.unpack(interlane.pack(rows))["l"].values.tolist()


for kind in (Tensor, Interface):
    check(kind, lambda: keys(interlane.gather({"k": kind(on_gpu_1()["k"])}, [2, 0])), [1, 2])
check("copy_if", lambda: keys(interlane.copy_if(on_gpu_1(), "k")), [2, 1])
check("sort", lambda: after(lambda r: interlane.sort_by_key("k", r), "aosoa"), [0, 1, 2])
check("erase_if", lambda: after(lambda r: interlane.erase_if(r, "k")), [0])
check("in place", lambda: after(lambda r: interlane.convert_in_place(r, "aosoa:2")), [2, 0, 1])
check("assignment", lambda: after(lambda r: r.__setitem__("k", 7)), [7, 7, 7])
check("zeros", lambda: keys(interlane.zeros("k:i64", 2, device="cuda:1")), [0, 0])
check("pointer", lambda: on_gpu_1().pointer != 0, True)
check("pickle", lambda: keys(pickle.loads(pickle.dumps(on_gpu_1()))), [2, 0, 1])
check("files", saved, [2, 0, 1])
check("pack", packed, [4, 5, 6])
check("release", interlane.release_memory, None)
"""


def test_calls_work_on_the_gpu_of_their_data_and_touch_no_other(tmp_path):
    if not interlane.cuda_available():
        pytest.skip("there is no GPU")
    if not PRETENDING.exists():
        pytest.skip(f"{PRETENDING} is not built")
    ended = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=tmp_path,
        env={**os.environ, "LD_PRELOAD": str(PRETENDING)},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
