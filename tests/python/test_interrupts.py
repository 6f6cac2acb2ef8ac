"""After Ctrl-C, or seen from another thread, an object is wholly old or wholly new."""

import itertools
import mmap
import signal
import sys
import threading
import time
from pathlib import Path

import interlane
import numpy as np
import pytest
from oracle import bits, random_array

PACKAGE = str(Path(interlane.__file__).parent)
COMMITTING = {"convert_in_place", "erase_if", "transfer", "_places_in", "_leave_arrow"}
RECORD = np.dtype([("k", "u1"), ("x", "f8"), ("y", "i4")])


def interrupted_at(step, call):
    """Raises KeyboardInterrupt at one of the package's bytecodes. False if there are fewer."""
    steps = itertools.count()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        # Every line everywhere, and every bytecode where the objects' state is kept.
        frame.f_trace_opcodes = frame.f_code.co_name in COMMITTING
        if event in ("line", "opcode") and next(steps) == step:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


def state_of(records):
    """All that describes the records, and their values by two ways that depend on it."""
    values = bits(records.to_numpy()), bits(records["x"])
    return len(records), records.layout, records.nbytes, records.offsets, values


def in_batches(array):
    pa = pytest.importorskip("pyarrow")
    return pa.Table.from_batches(pa.table(interlane.convert(array)).to_batches(max_chunksize=4))


OLD, NEW = random_array(RECORD, 10), random_array(RECORD, 10, seed=1)
CHANGES = {
    "in place": lambda r, _: interlane.convert_in_place(r, "aosoa:4"),
    "in place, outgrown": lambda r, _: interlane.convert_in_place(r, "aosoa:1024"),
    "erase": lambda r, _: interlane.erase_if(r, np.arange(10) % 3 == 0),
    "assign": lambda r, _: r.__setitem__("x", list(range(10))),
    "sort": lambda r, _: interlane.sort_by_key("k", r),
    "swapped bytes": lambda r, _: interlane.convert(NEW.astype(RECORD.newbyteorder()), out=r),
    "batches": lambda r, batches: interlane.convert(batches, out=r),
    "exported": lambda r, _: (r.__arrow_c_array__(), r.__setitem__("y", 1)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_interrupt_at_any_step_leaves_the_old_records_or_the_new(change):
    batches = in_batches(NEW) if change == "batches" else None
    records = interlane.convert(OLD, "soa")
    old = state_of(records)
    CHANGES[change](records, batches)
    new = state_of(records)
    seen = set()
    for step in itertools.count():
        records = interlane.convert(OLD, "soa")
        assert records.offsets
        stopped = interrupted_at(step, lambda r=records: CHANGES[change](r, batches))
        state = state_of(records)
        assert state in (old, new), step
        seen.add(state == new)
        if not stopped:
            break
    assert seen == {False, True}


class InterruptError(Exception):
    """Stands for KeyboardInterrupt, which would end pytest if it came astray."""


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def signalled(call, seconds):
    """Gives the memory that the call had touched when the handler of a real signal ran."""
    start = resident_bytes()

    def stop(*_):
        raise InterruptError(resident_bytes() - start)

    before = signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        call()
        time.sleep(10)  # The signal ends it, if the call was too short.
    except InterruptError as stopped:
        return stopped.args[0]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def test_a_signal_during_a_conversion_in_place_scrambles_nothing():
    array = np.arange(8_000_000, dtype="i4").view([("x", "i4"), ("y", "i4")])
    records = interlane.convert(array, "aos")
    for layout in "soa", "aosoa", "aos":
        signalled(lambda to=layout: interlane.convert_in_place(records, to), 0.001)
        assert np.array_equal(records["y"], array["y"])


def test_a_signal_during_a_conversion_into_an_array_leaves_no_mixture():
    out = np.zeros(100_000_000, "u2")
    ones = np.broadcast_to(np.array(1, ">u2"), out.shape)
    signalled(lambda: interlane.convert(ones, out=out, threads=1), 0.005)
    assert out[0] == out[-1]


# The inputs are pages that were never touched, and a call that is stopped touches few more.
RESULT_BYTES = 1 << 31
WIDE = np.dtype([("a", "V512"), ("b", "V512")])
COUNT = RESULT_BYTES // WIDE.itemsize
LONG_CALLS = {
    "convert": lambda wide, **how: interlane.convert(wide, "soa", **how),
    "convert a dict": lambda wide, **how: interlane.convert({"a": wide}, "aos", **how),
    "swap bytes": lambda wide, **how: interlane.convert(wide.view(">f8"), **how),
    "to_numpy": lambda _, **how: interlane.zeros(WIDE, COUNT).to_numpy(**how),
    "gather": lambda wide, **how: interlane.gather(wide, np.zeros(COUNT, "i4"), **how),
    "copy_if": lambda wide, **how: interlane.copy_if(wide, np.ones(COUNT, bool), **how),
    "pack": lambda wide, **how: interlane.pack(
        interlane.Ragged(np.arange(0, RESULT_BYTES // 4 + 1, 4096), wide.view("i4")), **how
    ),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("call", LONG_CALLS)
def test_a_long_call_stops_part_way(call, threads):
    wide = np.zeros(COUNT, WIDE)
    assert signalled(lambda: LONG_CALLS[call](wide, threads=threads), 0.02) < RESULT_BYTES * 0.75


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_sort_stops_before_it_moves_a_record(threads):
    keys = np.zeros(1 << 27, "u4")
    keys[0] = 1 << 31
    signalled(lambda: interlane.sort_by_key("value", keys, threads=threads), 0.02)
    assert (keys[0], keys[-1]) == (1 << 31, 0)


def test_another_thread_gets_no_view_of_records_that_are_changing_their_layout():
    """With an endless switch interval, the reader runs just when the call releases the GIL."""
    array = np.arange(8_000_000, dtype="i4").view([("x", "i4"), ("y", "i4")])
    records, outcomes = interlane.convert(array, "aos"), []
    gate = threading.Lock()

    def read():
        with gate:
            try:
                outcomes.append(records["y"])
            except ValueError as refusal:
                outcomes.append(refusal)

    reader, interval = threading.Thread(target=read), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with gate:
            reader.start()
        for layout in itertools.cycle(["soa", "aos"]):
            interlane.convert_in_place(records, layout)
            if outcomes:
                break
    finally:
        sys.setswitchinterval(interval)
        reader.join()
    assert "another thread is converting" in str(outcomes[0])
    assert np.array_equal(records["y"], array["y"])


def test_an_interrupt_at_the_end_of_a_call_does_not_hide_its_write_from_autograd(monkeypatch):
    torch = pytest.importorskip("torch")
    increment, calls = torch.autograd.graph.increment_version, itertools.count()

    def interrupted_once(tensor):
        if next(calls) == 0:
            raise InterruptError
        increment(tensor)

    monkeypatch.setattr(torch.autograd.graph, "increment_version", interrupted_once)
    values = torch.tensor([2.0, 1.0])
    with pytest.raises(InterruptError):
        interlane.sort_by_key("value", values)
    assert (values.tolist(), values._version) == ([1, 2], 1)
