"""The package in a process: threads, forks, memory, exit, and what the wheel installed."""

import ast
import doctest
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import interlane
import numpy as np
import pytest
from oracle import LAYOUTS, PARTICLE, bits, random_array


def run_python(code, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
        **options,
    ).stdout


@pytest.mark.parametrize("work", ["convert", "out", "save", "load", "pack"])
def test_other_threads_run_during_work(tmp_path, work):
    """With an endless switch interval, the other thread runs only if the call releases the GIL."""
    array = np.zeros(1_000_000, PARTICLE)
    out, rows = (
        interlane.zeros(PARTICLE, len(array)),
        interlane.Ragged(np.arange(10**6), np.zeros(10**6)),
    )
    interlane.save(tmp_path / "a.npy", array)
    call = {
        "convert": lambda: interlane.convert(array, "soa"),
        "out": lambda: interlane.convert(array, out=out),
        "save": lambda: interlane.save(tmp_path / "b.npy", array),
        "load": lambda: interlane.load(tmp_path / "a.npy", "soa"),
        "pack": lambda: interlane.pack(rows),
    }[work]
    gate, ran = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        ran_during = any(call() is call or ran for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert ran_during


def test_several_threads_convert_at_once():
    arrays = [random_array(PARTICLE, 20_000 + i, seed=i) for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(
            lambda i: interlane.convert(arrays[i][::-1], LAYOUTS[i % 5]).to_numpy(), range(40)
        )
        assert [bits(result) for result in results] == [bits(array[::-1]) for array in arrays]


def test_forked_workers_convert_with_threads_and_return_records():
    code = """
import multiprocessing, numpy as np, interlane
array = np.arange(6_000_000, dtype="f4").view("f4,f4,f4")
def work(layout):
    return interlane.convert(array, layout, threads=2)
work("soa")
with multiprocessing.get_context("fork").Pool(2) as pool:
    print([np.array_equal(r["f1"], array["f1"]) for r in pool.map(work, ["soa", "aosoa"])])
"""
    assert run_python(code) == "[True, True]\n"


def test_saving_splats_takes_a_buffer_and_no_second_copy(tmp_path):
    code = """
import re, sys, numpy as np, interlane
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
widths = {"xyz": 3, "n": 3, "f_dc": 3, "f_rest": 45, "scale": 4, "rot": 4}
tensors = {name: np.ones((800_000, width), "f4") for name, width in widths.items()}
before = peak()
interlane.save(sys.argv[1], tensors, fields={f"{name}_*": name for name in widths})
print(peak() - before)
"""
    grown_kb = int(run_python(code, tmp_path / "splats.ply"))
    assert (tmp_path / "splats.ply").stat().st_size > 198e6
    assert grown_kb < 30_000


def test_the_interpreter_ends_cleanly_while_others_hold_our_memory():
    pytest.importorskip("pyarrow")
    code = """
import interlane, pyarrow
records = interlane.zeros("x:f32 w:bf16", 10)
held = [records, records["w"].__dlpack__(), records.__arrow_c_stream__(), pyarrow.table(records)]
held.append(held)
"""
    assert run_python(code) == ""


@pytest.mark.parametrize("call", ['convert(array, "soa")', "pack([array])"])
def test_the_interpreter_ends_cleanly_while_a_daemon_thread_works(call):
    code = f"""
import threading, time, numpy as np, interlane
array = np.ones(200_000, "f4,f8,u1")
def work():
    while True:
        interlane.{call}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    assert run_python(code) == ""


def test_numpy_is_all_that_it_needs():
    needs = [need for need in metadata.requires("interlane") if "extra ==" not in need]
    assert [re.match(r"\w+", need)[0] for need in needs] == ["numpy"]
    code = "import sys, interlane; print(*{name.split('.')[0] for name in sys.modules})"
    assert not {"scipy", "pyarrow", "torch", "pandas"} & set(run_python(code).split())


def test_the_wheel_brings_the_command_and_its_libraries(tmp_path):
    (script,) = (
        f.locate() for f in metadata.files("interlane") if f.parts[-2:] == ("bin", "interlane")
    )
    assert interlane.__version__ in subprocess.check_output(
        [script, "--version"], cwd=tmp_path, text=True
    )
    assert subprocess.run([script, "nonsense"], capture_output=True).returncode == 2
    maps = run_python("import interlane; print(open('/proc/self/maps').read())", cwd=tmp_path)
    folders = {Path(path).parent for path in re.findall(r"/\S*/lib(?:interlane|hwy|fmt)\S*", maps)}
    assert folders == {Path(interlane.__file__).resolve().parent}


def test_the_stub_names_what_the_extension_has():
    def names(body):
        nodes = [getattr(node, "targets", [getattr(node, "target", node)])[0] for node in body]
        return {getattr(node, "name", None) or getattr(node, "id", "_") for node in nodes}

    def public(every):
        return {name for name in every if not name.startswith("_")}

    stub = ast.parse(Path(interlane.__file__).with_name("_core.pyi").read_text()).body
    assert public(names(stub)) == public(vars(interlane._core))
    for node in stub:
        if isinstance(node, ast.ClassDef):
            made = getattr(interlane._core, node.name)
            assert public(names(node.body)) == public(getattr(made, "__members__", vars(made)))


def test_the_examples_in_the_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for file in Path(interlane.__file__).parent.glob("*.py"):
        text = re.sub(r'(?m)^ *"""$', "", file.read_text())
        runner.run(
            doctest.DocTestParser().get_doctest(
                text, {"np": np, "interlane": interlane}, file.name, str(file), 0
            )
        )
    assert runner.tries > 10
    assert runner.failures == 0


def test_what_is_kept_is_bounded_and_can_be_released():
    code = """
import ctypes, numpy as np, interlane
class Usage(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]
usage = ctypes.CDLL(None).mallinfo2
usage.restype = Usage
def allocated():
    counts = usage().counts
    return counts[4] + counts[7]
kept = interlane.convert(np.ones((2, 3)))
start = allocated()
for i in range(20):
    interlane.convert(np.zeros((2, 20_000 + i), "i2"), "soa")
held = allocated() - start
interlane.release_memory()
print(held, allocated() - start, interlane.convert(kept).to_numpy().sum())
"""
    held, left, total = map(float, run_python(code).split())
    assert left < 2e6 < held < 170e6
    assert total == 6


def test_there_is_a_reason_just_when_there_is_no_gpu():
    assert bool(interlane.cuda_unavailable_reason()) != interlane.cuda_available()
