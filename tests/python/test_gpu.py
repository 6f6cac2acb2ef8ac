"""PyTorch, CuPy and JAX on a GPU."""

import gc
import os
import pickle
import re
import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import interlane
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import LAYOUTS, PARTICLE, ROOT, XYZRGB, arrays, bits, random_array, seeded

if not interlane.cuda_available():
    pytest.skip("there is no GPU", allow_module_level=True)

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
torch = pytest.importorskip("torch")
cupy = pytest.importorskip("cupy")

COUNT = 1 << 20


def stall(stream):
    """Keeps a stream busy for some 50 ms, so that unordered work would overtake it."""
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)


@pytest.fixture
def streams():
    """With every kernel loaded, since loading one waits for the whole GPU."""
    rows = torch.zeros(COUNT, 3, device="cuda").fill_(1)
    torch.from_dlpack(interlane.convert(rows, "soa")["value"]).clone()
    cupy.zeros(1, "f4").fill(1)
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    return torch.cuda.Stream(), torch.cuda.Stream()


@seeded
@given(arrays(), st.sampled_from(LAYOUTS), st.sampled_from(LAYOUTS))
def test_every_field_has_the_bits_of_numpys_copy(array, first, second):
    records = interlane.convert(interlane.convert(array, first, device="cuda"), second)
    assert (records.device, records.device_index) == ("cuda", 0)
    assert bits(records.to_numpy()) == bits(array)
    for name in array.dtype.names:
        assert bits(records[name].to_numpy()) == bits(array[name])


@pytest.mark.parametrize("layout", ["aos", "soa", "columns"])
@pytest.mark.parametrize(
    "take", [torch.from_dlpack, torch.as_tensor, cupy.from_dlpack, cupy.asarray]
)
def test_a_field_is_shared_and_outlives_the_records(layout, take):
    array = np.arange(4000, dtype="f4").view([("pos", "f4", 3), ("mass", "f4")])
    records = interlane.convert(array, layout, device="cuda")
    shared = take(records["pos"], **({"device": "cuda"} if take is torch.as_tensor else {}))
    shared[5, 1] = array["pos"][5, 1] = -1
    assert bits(records.to_numpy()) == bits(array)
    del records
    gc.collect()
    interlane.zeros(array.dtype, len(array), layout, device="cuda")
    assert shared.tolist() == array["pos"].tolist()


def test_jax_takes_columns_and_gives_arrays():
    jax = pytest.importorskip("jax")
    array = np.arange(3000, dtype="f4").view("f4,f4,f4")
    for device in "cuda", "cpu":
        records = interlane.convert(array, "soa", device=device)
        column = jax.dlpack.from_dlpack(records["f1"])
        assert column.unsafe_buffer_pointer() == records.pointer + records.offsets["f1"]
        assert interlane.convert({"a": column})["a"].__array__().tolist() == array["f1"].tolist()
        with pytest.raises(ValueError, match="read-only"):
            interlane.convert(array, out={"f1": column})


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "bfloat16", "float64", "complex64"])
def test_tensors_of_any_type_and_strides_go_in_and_out(device, dtype):
    rows = torch.randint(0, 100, (1001, 14), device=device).to(getattr(torch, dtype))[:, ::2]
    assert torch.equal(torch.from_dlpack(interlane.convert(rows, "soa")["value"]), rows)
    columns = torch.empty(7, 1001, dtype=rows.dtype, device="cuda")
    interlane.convert(rows, out=columns.T)
    assert torch.equal(columns.T.to(device), rows)


def test_a_field_that_strides_cannot_describe_is_a_copy():
    array = np.zeros(100, XYZRGB)
    array["y"] = np.arange(100)
    for layout in "aos", "aosoa":
        records = interlane.convert(array, layout, device=torch.device("cuda"))
        assert torch.from_dlpack(records["y"]).tolist() == array["y"].tolist()
        records["z"] = torch.arange(100.0, device="cuda", requires_grad=True)
        records["x"] = torch.tensor(4)
        assert records.to_numpy()[99].tolist()[:3] == (4, 99, 99)
    tiles = cupy.from_dlpack(records.tiles("y"))
    assert tiles.ravel().tolist() == [*range(100), *[0] * 28]


def test_structs_come_through_the_cuda_array_interface():
    array = random_array(np.dtype(PARTICLE.descr, align=True), 500)
    on_gpu = cupy.asarray(array.view("u1"))

    class Structs:
        __cuda_array_interface__ = on_gpu.__cuda_array_interface__ | {
            "shape": (500,),
            "typestr": array.dtype.str,
            "descr": array.dtype.descr,
        }

    assert bits(interlane.convert(Structs(), "aosoa").to_numpy()) == bits(array)
    Structs.__cuda_array_interface__["data"] = array.ctypes.data, False
    with pytest.raises(ValueError, match="host memory"):
        interlane.convert(Structs())


def test_parameters_are_saved_as_splats_and_loaded_again(tmp_path):
    tensors = {
        name: torch.nn.Parameter(torch.rand(100_000, n, device="cuda"))
        for name, n in [("xyz", 3), ("rest", 45)]
    }
    names = {"xyz": ("x", "y", "z"), "rest": "f_rest_*"}
    interlane.save(tmp_path / "s.ply", tensors, fields={v: k for k, v in names.items()})
    records = interlane.load(tmp_path / "s.ply", "columns", device="cuda", fields=names)
    assert all(torch.equal(torch.from_dlpack(records[name]), tensors[name]) for name in names)


@pytest.mark.parametrize(
    "take", [torch.from_dlpack, lambda column: torch.as_tensor(column, device="cuda")]
)
def test_a_consumer_waits_for_a_conversion_on_a_busy_stream(streams, take):
    rows = torch.rand(COUNT, 3, device="cuda")
    records = interlane.zeros("value:f32[3]", COUNT, device="cuda")
    torch.cuda.synchronize()
    stall(streams[0])
    interlane.convert(rows, out=records, stream=streams[0])
    assert not streams[0].query()
    with torch.cuda.stream(streams[1]):
        copy = take(records["value"]).clone()
    torch.cuda.synchronize()
    assert torch.equal(copy, rows)


@pytest.mark.parametrize("library", ["torch", "cupy", "dlpack", "interface"])
@pytest.mark.parametrize("own_stream", [False, True])
def test_a_conversion_waits_for_its_producer_and_holds_it_back(streams, library, own_stream):
    rows = torch.zeros(COUNT, 3, device="cuda")

    class Dlpack:
        __dlpack__, __dlpack_device__ = rows.__dlpack__, rows.__dlpack_device__

    class Interface:
        __cuda_array_interface__ = rows.__cuda_array_interface__ | {
            "stream": streams[0].cuda_stream
        }

    data = {"torch": rows, "cupy": cupy.asarray(rows), "dlpack": Dlpack(), "interface": Interface()}
    torch.cuda.synchronize()
    stall(streams[0])
    stall(streams[1])
    stall(streams[1])
    with torch.cuda.stream(streams[0]), cupy.cuda.ExternalStream(streams[0].cuda_stream):
        rows.fill_(1)
        records = interlane.convert(data[library], "soa", stream=streams[1] if own_stream else None)
        rows.fill_(2)
    assert (records.to_numpy() == 1).all()


def test_writes_through_a_tensor_on_another_stream_are_seen(streams):
    records = interlane.zeros("x:f32", COUNT, device="cuda")
    with torch.cuda.stream(streams[0]):
        column = torch.from_dlpack(records["x"])
        stall(streams[0])
        column.fill_(3)
    assert (records.to_numpy()["x"] == 3).all()


def test_memory_is_not_used_again_while_another_stream_reads_it(streams):
    with torch.cuda.stream(streams[0]):
        column = torch.from_dlpack(interlane.convert(np.ones(COUNT, "f4"), device="cuda")["value"])
        copy = torch.empty_like(column)
        stall(streams[0])
        copy.copy_(column)
    del column
    interlane.zeros("x:f32", COUNT, device="cuda").to_numpy()
    torch.cuda.synchronize()
    assert (copy == 1).all()


def test_records_that_were_never_lent_are_freed_without_holding_up_other_streams(streams):
    records = interlane.zeros("x:f32", COUNT, device="cuda", stream=streams[1])
    stall(streams[0])
    del records
    torch.cuda.default_stream().synchronize()
    assert not streams[0].query()


def test_pinned_memory_is_free_on_return(streams):
    pinned = torch.ones(COUNT, 3).pin_memory()
    stall(streams[0])
    records = interlane.convert(pinned, "soa", device="cuda", stream=streams[0])
    pinned.fill_(2)
    stall(streams[0])
    interlane.convert(records, out=pinned, stream=cupy.cuda.ExternalStream(streams[0].cuda_stream))
    assert (pinned == 1).all()


def test_records_pickle_and_reach_arrow_and_numpy():
    array = np.arange(30).view("i8,i8,i8")
    records = pickle.loads(pickle.dumps(interlane.convert(array, "soa", device="cuda")))
    assert records.device == "cuda"
    assert np.from_dlpack(records["f1"], device="cpu").tolist() == array["f1"].tolist()
    assert pytest.importorskip("pyarrow").table(records)["f2"].to_pylist() == array["f2"].tolist()


def test_a_matrix_packs_alike_on_both_devices():
    sparse, gpu_sparse = (
        pytest.importorskip("scipy.sparse"),
        pytest.importorskip("cupyx.scipy.sparse"),
    )
    matrix = sparse.csr_matrix(sparse.random(3000, 200, 0.1, dtype="f4", random_state=1))
    on_host = interlane.pack(matrix)
    for packed in (
        interlane.pack(gpu_sparse.csr_matrix(matrix)),
        interlane.pack(matrix, device="cuda"),
    ):
        assert cupy.from_dlpack(packed.bytes).tobytes() == on_host.bytes.tobytes()
        assert np.array_equal(packed.permutation, on_host.permutation)
        assert (interlane.unpack(packed) != matrix).nnz == 0
    assert (interlane.convert(matrix, device="cuda").to_scipy() != matrix).nnz == 0


def test_pyfr_packs_alike_on_both_devices():
    array = random_array("f8", 4, 5, 70)
    matrix = interlane.PyfrMatrix("f8", array.shape)
    packed = matrix.pack(cupy.asarray(array))
    assert packed.to_numpy().tobytes() == matrix.pack(array).tobytes()
    assert bits(matrix.unpack(packed, device="cpu")) == bits(array)


def test_wrong_input_is_refused_and_the_gpu_still_works():
    ones = torch.ones(4, device="cuda")
    with pytest.raises(ValueError, match="'a' is on cuda:0, but 'b' is on cpu"):
        interlane.convert({"a": ones, "b": np.ones(4)})
    with pytest.raises(ValueError, match="no GPU 99"):
        interlane.convert(np.ones(4), device="cuda:99")
    with pytest.raises(TypeError, match="field 'a'"):
        interlane.convert({"a": ones.to_sparse()})
    with pytest.raises(interlane.DeviceError, match="allocate"):
        interlane.zeros("x:f64", 2**40, device="cuda")
    assert interlane.convert(ones).to_numpy().tolist() == [1] * 4


def test_the_kernel_in_the_manual_runs():
    runpy.run_path(ROOT / "examples" / "tiles_in_cupy.py", run_name="__main__")


def test_a_worker_forked_after_cuda_has_the_cpu_and_a_clear_error():
    code = """
import os, numpy as np, interlane
held = interlane.convert(np.ones(9), device="cuda")
if os.fork() == 0:
    del held
    print(interlane.convert(np.ones(10**6), threads=2)["value"].sum())
    try:
        interlane.convert(np.ones(9), device="cuda")
    except interlane.DeviceError as fault:
        print(fault, flush=True)
    os._exit(0)
os.wait()
print(held.to_numpy().sum())
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60)
    assert re.fullmatch(r"1000000.0\n.*forked.*\n9.0\n", printed), printed


def overwrite_by_sorting(holder, stream):
    interlane.sort_by_key("k", holder[0], stream=stream)


def overwrite_by_allocating(holder, stream):
    records = holder.pop()
    dtype, count = records.dtype, len(records)
    del records
    interlane.zeros(dtype, count, device="cuda", stream=stream)


@pytest.mark.parametrize(
    ("overwrite", "rounds"), [(overwrite_by_sorting, 1000), (overwrite_by_allocating, 200)]
)
def test_every_reader_is_awaited(streams, monkeypatch, overwrite, rounds):
    """Both threads queue their reads before either ends its call, and the idle one ends last."""
    busy, idle = streams
    array = np.zeros(4096, [("k", "i4"), ("x", "f4")])
    array["k"] = array["x"] = np.arange(len(array))[::-1]
    original = interlane.convert(array, "soa", device="cuda")
    overwrite([interlane.convert(original, stream=idle)], idle)  # Loads its kernels.
    both_queued, busy_has_ended = threading.Barrier(2, timeout=60), threading.Event()
    end_call = interlane._work.Work.__exit__

    def meet_and_end(work, *failure):
        if threading.current_thread() is not threading.main_thread():
            both_queued.wait()
            assert work.stream == busy.cuda_stream or busy_has_ended.wait(60)
        end_call(work, *failure)

    def read(holder, stream):
        # A call with NumPy's integer is never repeated in the extension, so it ends in __exit__.
        result = interlane.convert(holder[0], "aos", stream=stream, threads=np.int64(0))
        if stream is busy:
            busy_has_ended.set()
        return result

    monkeypatch.setattr(interlane._work.Work, "__exit__", meet_and_end)
    wrong = raced = 0
    with ThreadPoolExecutor(2) as pool:
        for _ in range(rounds):
            holder = [interlane.convert(original, stream=idle)]
            busy_has_ended.clear()
            with torch.cuda.stream(busy):
                torch.cuda._sleep(6_000_000)  # Some 3 ms.
            results = list(pool.map(read, [holder, holder], streams))
            raced += not busy.query()
            overwrite(holder, idle)
            wrong += any(result.to_numpy().tobytes() != array.tobytes() for result in results)
    assert wrong == 0
    assert raced > 0


def test_a_tensor_on_the_current_stream_follows_a_call_on_its_records(streams):
    records = interlane.convert(np.ones(COUNT, "f4"), device="cuda")
    interlane.convert(records, "aos").to_numpy()
    with torch.cuda.stream(streams[0]):
        column = torch.from_dlpack(records["value"])
        stall(torch.cuda.default_stream())
        copy = interlane.convert(records, "aos")
        column.fill_(2)
    assert (copy.to_numpy() == 1).all()


def test_values_on_the_gpu_are_cast_or_refused_as_those_on_the_host():
    records = interlane.zeros("a:u8 b:f32", 2, "aosoa", device="cuda")
    records["a"] = torch.tensor([3, 4], device="cuda")
    with pytest.raises(ValueError, match="cannot hold 300"):
        records["a"] = cupy.asarray([300, 1])
    assert records.to_numpy()["a"].tolist() == [3, 4]


def test_pinned_memory_is_the_hosts_and_managed_memory_the_gpus():
    assert interlane.convert(torch.ones(4).pin_memory()).device == "cpu"
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        managed = cupy.arange(4)
    records = interlane.convert(managed)
    assert (records.device, records.to_numpy().tolist()) == ("cuda", [0, 1, 2, 3])


def test_a_tensor_on_another_gpu_than_the_current_one():
    if torch.cuda.device_count() < 2:
        pytest.skip("there is only one GPU")
    rows = torch.arange(12.0, device="cuda:1").reshape(4, 3)
    records = interlane.gather(rows, [3, 0])
    assert (records.device_index, torch.cuda.current_device()) == (1, 0)
    assert records.to_numpy().tolist() == rows[[3, 0]].tolist()


def test_records_outlive_a_release_of_memory():
    records = interlane.convert(np.ones(COUNT, "f4"), device="cuda")
    interlane.release_memory()
    assert (interlane.convert(records, "aosoa").to_numpy() == 1).all()


def test_frames_move_whole_and_from_any_strides():
    frames = np.random.default_rng(0).integers(0, 256, (3, 720, 1280, 3), "u1")
    tensor = torch.from_numpy(frames).cuda()
    channel_first = tensor.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1)
    for view, expected in (channel_first, frames), (tensor[:, 5:, :-5], frames[:, 5:, :-5]):
        records = interlane.gather({"img": view}, [2, 0])
        assert (records.layout, records.device) == ("columns", "cuda")
        assert np.array_equal(torch.from_dlpack(records["img"]).cpu().numpy(), expected[[2, 0]])
    picked = interlane.gather(channel_first, torch.tensor([1, 1], device="cuda"))
    assert np.array_equal(picked.to_numpy(), frames[[1, 1]])
    records = interlane.zeros("id:u8 img:u8[720][1280][3]", 3, device="cuda")
    records["img"] = channel_first
    interlane.sort_by_key([2, 1, 0], records)
    assert np.array_equal(records.to_numpy()["img"], frames[::-1])


def test_pytorchs_dtypes_name_changes_and_its_tensors_take_them():
    rows = torch.rand(1000, 7, device="cuda") * 100
    for dtype in torch.float16, torch.bfloat16, torch.float64:
        out = torch.empty(7, 1000, dtype=dtype, device="cuda")
        interlane.convert(rows, dtype=dtype, out=out.T)
        assert torch.equal(out, rows.T.to(dtype))
        made = interlane.matrix({"a": rows, "b": rows[:, 0].long()}, dtype)
        wanted = torch.cat([rows, rows[:, :1].floor()], 1).to(dtype)
        assert torch.equal(torch.from_dlpack(made), wanted)
        assert torch.equal(interlane.matrix(rows.cpu().numpy(), out=out.zero_().T), rows.to(dtype))
    scale = torch.arange(7)
    scaled = interlane.convert(rows, "aos", fields=interlane.field("value", scale=scale))
    assert torch.equal(torch.from_dlpack(scaled["value"]), (rows.double() * scale.cuda()).float())
