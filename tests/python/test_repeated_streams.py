"""The rules of streams hold for calls that the extension repeats, and for rows and batches."""

import interlane
import numpy as np
import pytest
from oracle import shortcuts

if not interlane.cuda_available():
    pytest.skip("there is no GPU", allow_module_level=True)

torch = pytest.importorskip("torch")
cupy = pytest.importorskip("cupy")

COUNT = 1 << 16
# The first round describes each call and loads its kernels, which waits for the whole GPU.
ROUNDS = 1, 2, 3


def stall(stream):
    """Keeps a stream busy for some 50 ms, so that unordered work would overtake it."""
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)


@pytest.fixture
def streams():
    torch.cuda.synchronize()
    interlane._core.forget_recipes()
    return torch.cuda.Stream(), torch.cuda.Stream()


READS = {
    "convert": lambda data, _, stream: interlane.convert(data, "soa", stream=stream),
    "dict": lambda data, _, stream: interlane.convert({"value": data}, dtype="f2", stream=stream),
    "concat": lambda data, _, stream: interlane.concat([data, data], stream=stream),
    "gather": lambda data, indices, stream: interlane.gather(data, indices, stream=stream),
}


@pytest.mark.parametrize("name", READS)
@pytest.mark.parametrize("library", ["torch", "cupy"])
@pytest.mark.parametrize("own_stream", [False, True])
def test_a_call_waits_for_its_producer_and_holds_it_back(streams, name, library, own_stream):
    rows, indices = torch.zeros(COUNT, 3, device="cuda"), torch.arange(COUNT, device="cuda")
    arrays = [x if library == "torch" else cupy.asarray(x) for x in (rows, indices)]
    for value in ROUNDS:
        producer, other = streams if value % 2 else streams[::-1]
        torch.cuda.synchronize()
        for stream in producer, other, other:
            stall(stream)
        with torch.cuda.stream(producer), cupy.cuda.ExternalStream(producer.cuda_stream):
            rows.fill_(value)
            with shortcuts() as taken:
                records = READS[name](*arrays, other if own_stream else None)
            rows.fill_(-1)
        assert taken == [value > 1]
        assert (np.asarray(records["value"]) == value).all()


def test_a_call_between_gpu_arrays_returns_at_once_and_its_out_is_awaited(streams):
    rows, out = torch.zeros(COUNT, 3, device="cuda"), torch.zeros(3, COUNT, device="cuda")
    for value in ROUNDS:
        rows.fill_(value)
        torch.cuda.synchronize()
        stall(streams[0])
        with torch.cuda.stream(streams[1]), shortcuts() as taken:
            interlane.convert(rows, out=out.T, stream=streams[0])
            assert value == 1 or not streams[0].query()
            assert (out == value).all()
        assert taken == [value > 1]


@pytest.mark.parametrize("layout", ["columns", "aosoa"])
@pytest.mark.parametrize("key", [None, np.s_[5:]], ids=str)
def test_to_torch_is_ready_on_the_current_stream(streams, layout, key):
    rows = torch.zeros(COUNT, 3, device="cuda")
    for value in ROUNDS:
        rows.fill_(value)
        torch.cuda.synchronize()
        stall(streams[0])
        records = interlane.convert(rows, layout, stream=streams[0])
        with torch.cuda.stream(streams[1]):
            assert ((records[key] if key else records).to_torch()["value"] == value).all()


def test_a_call_sees_a_write_through_to_torch_and_holds_the_next_back(streams):
    records = interlane.zeros("x:f32", COUNT, device="cuda")
    for value in ROUNDS:
        with torch.cuda.stream(streams[0]):
            column = records[1:].to_torch()["x"]
            stall(streams[0])
            column.fill_(value)
            stall(torch.cuda.default_stream())
            stall(torch.cuda.default_stream())
            with shortcuts() as taken:
                copy = interlane.convert(records, "aos")
            column.fill_(-1)
        assert taken == [value > 1]
        assert (copy.to_numpy()["x"][1:] == value).all()


def test_the_memory_of_to_torch_is_not_used_again_while_a_stream_reads_it(streams):
    for value in ROUNDS:
        with torch.cuda.stream(streams[0]):
            records = interlane.convert(np.full(COUNT, value, "f4"), device="cuda")
            column = records.to_torch()["value"]
            copy = torch.empty_like(column)
            stall(streams[0])
            copy.copy_(column)
        del records, column
        interlane.zeros("x:f32", COUNT, device="cuda").to_numpy()
        torch.cuda.synchronize()
        assert (copy == value).all()


@pytest.mark.parametrize("count", [4, COUNT])
@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("own_stream", [False, True])
def test_host_memory_is_free_on_return(streams, count, pinned, own_stream):
    rows, indices = torch.zeros(count, 3, pin_memory=pinned), torch.arange(count)
    indices = indices.pin_memory() if pinned else indices
    given = streams[0] if own_stream else None
    busy = given or torch.cuda.default_stream()
    for value in ROUNDS:
        wanted = torch.arange(3.0 * count).reshape(count, 3) + value
        rows.copy_(wanted)
        indices.copy_(torch.arange(count).flip(0))
        with shortcuts() as taken:
            stall(busy)
            records = interlane.convert(rows, "soa", device="cuda", stream=given)
            rows.fill_(-1)
            stall(busy)
            flipped = interlane.gather(records, indices, stream=given)
            indices.fill_(0)
            stall(busy)
            interlane.convert(flipped, out=rows, stream=given)
            assert torch.equal(rows, wanted.flip(0))
        assert taken == [value > 1] * 3


def test_a_padded_batch_follows_the_stream_of_its_tensors(streams):
    offsets = torch.arange(0, 2 * COUNT + 1, 2, device="cuda")
    values, indices = torch.zeros(2 * COUNT, device="cuda"), torch.tensor([9, 0], device="cuda")
    lists = interlane.Ragged(offsets, values)
    for value in ROUNDS:
        torch.cuda.synchronize()
        with torch.cuda.stream(streams[0]):
            stall(streams[0])
            values.fill_(value)
            whole, some = lists.to_padded(3), lists[indices]
            values.fill_(-1)
        with torch.cuda.stream(streams[1]):
            assert torch.from_dlpack(whole)[-1].tolist() == [value, value, 0]
            assert torch.from_dlpack(some.to_padded(3)).tolist() == [[value, value, 0]] * 2


def test_batches_of_a_tensor_wait_for_its_producer(streams):
    rows = torch.zeros(COUNT, device="cuda")
    for value in ROUNDS:
        torch.cuda.synchronize()
        with torch.cuda.stream(streams[0]):
            stall(streams[0])
            rows.fill_(value)
            each = interlane.batches(rows, COUNT // 4)
        assert [bool((batch.to_numpy() == value).all()) for batch in each] == [True] * 4


def test_a_dropped_batch_is_not_overwritten_while_a_busy_stream_reads_it(streams, tmp_path):
    """There are more batches than are read ahead, so their memory is used again."""
    values = np.arange(600 * 256, dtype="f4")
    interlane.save(tmp_path / "a.npy", values)
    with torch.cuda.stream(streams[0]):
        seen = torch.zeros(600, 256, device="cuda")
        for i, batch in enumerate(interlane.batches(tmp_path / "a.npy", 256, device="cuda")):
            if i % 100 == 1:
                stall(streams[0])
            seen[i] = batch.to_torch()["value"]
        assert np.array_equal(seen.cpu().numpy().ravel(), values)


def test_cupy_indexes_records_and_takes_their_slices():
    records = interlane.convert({"x": np.arange(6)}, device="cuda")
    x = cupy.from_dlpack(records["x"])
    for step in ROUNDS:
        assert records[cupy.asarray([5, step])].to_numpy()["x"].tolist() == [5, step]
        assert records[x > step].to_numpy()["x"].tolist() == list(range(step + 1, 6))
        part = cupy.from_dlpack(records[step:].to_dict()["x"])
        assert part.data.ptr == x[step:].data.ptr


def test_a_known_call_refuses_a_column_on_another_device():
    ones = torch.ones(4, device="cuda")
    for _ in range(2):
        assert interlane.convert({"a": ones, "b": ones + 1}).device == "cuda"
    assert interlane.convert({"a": ones.cpu(), "b": ones.cpu()}).device == "cpu"
    with pytest.raises(ValueError, match="'a' is on cuda:0, but 'b' is on cpu"):
        interlane.convert({"a": ones, "b": ones.cpu()})
