"""Rows, batches and repeated calls with PyTorch's tensors."""

import doctest
import gc

import interlane
import numpy as np
import pytest
from oracle import LAYOUTS, ROOT, ROWS, XYZRGB, listed_records, numbered, shortcuts

torch = pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not (torch.cuda.is_available() and interlane.cuda_available()):
        pytest.skip("there is no GPU")
    interlane._core.forget_recipes()
    return request.param


def values_of(tensors):
    return {name: tensor.tolist() for name, tensor in tensors.items()}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("key", [np.s_[:], np.s_[3:40], np.s_[::-2], np.s_[:1], np.s_[:0]], ids=str)
def test_to_torch_gives_every_field_and_outlives_the_records(layout, key, device):
    array = numbered(70, XYZRGB)
    tensors = interlane.convert(array, layout, device=device)[key].to_torch()
    gc.collect()
    interlane.zeros(XYZRGB, 70, layout, device=device)
    assert {tensor.device.type for tensor in tensors.values()} == {device}
    assert values_of(tensors) == {name: array[key][name].tolist() for name in XYZRGB.names}


@pytest.mark.parametrize("layout", ["soa", "columns"])
def test_to_torch_shares_columns(layout, device):
    records = interlane.zeros(XYZRGB, 4, layout, device=device)
    records[1:3].to_torch()["rgb"][:, 1] = 5
    assert records.to_numpy()["rgb"][:, 1].tolist() == [0, 5, 5, 0]


@pytest.mark.parametrize("layout", ["soa", "aosoa:2"])
def test_to_torch_keeps_odd_names_and_types(layout, device):
    tensors = {
        "a*": torch.arange(3, device=device).bfloat16(),
        "a.b": torch.arange(3, device=device) > 0,
        "a[0]": torch.arange(3, device=device) * 1j,
    }
    again = interlane.convert(tensors, layout).to_torch()
    assert list(again) == list(tensors)
    assert all(again[n].dtype == t.dtype and torch.equal(again[n], t) for n, t in tensors.items())


def test_to_torch_names_a_field_that_is_no_tensor(device):
    with pytest.raises(TypeError, match="'at'"):
        interlane.convert({"x": [1], "at": np.zeros(1, "M8[s]")}, device=device).to_torch()


def test_a_tensor_does_not_write_into_an_arrow_table(device):
    pa = pytest.importorskip("pyarrow")
    records = interlane.convert({"x": np.arange(3)}, device=device)
    before = pa.table(records)
    tensor = records.to_torch()["x"]
    after = pa.table(records)
    tensor.fill_(9)
    assert before["x"].to_pylist() == after["x"].to_pylist() == [0, 1, 2]


@pytest.mark.parametrize("key", [np.s_[2:6], np.s_[::-1], np.s_[1:2]], ids=str)
def test_lists_become_tensors_that_are_gathered_and_padded(key, device):
    tokens = listed_records(device)[key].to_torch()["tokens"]
    assert [row.tolist() for row in tokens] == ROWS[key]
    for _ in range(2):
        last = tokens[torch.tensor([len(tokens) - 1, 0], device=device)]
        matrix = torch.from_dlpack(last.to_padded(4, -1))
        assert matrix.tolist() == [(ROWS[key][i] + [-1] * 4)[:4] for i in (-1, 0)]


def test_tensors_index_and_fill_records(device):
    records = interlane.convert({"x": np.arange(6)}, device=device)
    for step in range(3):
        x = records.to_torch()["x"]
        indices = torch.tensor([5, step], device=device)
        assert records[indices].to_torch()["x"].tolist() == x[indices].tolist()
        assert records[x > 2].to_torch()["x"].tolist() == x[x > 2].tolist()
        records[indices] = {"x": torch.tensor([10, 20], device=device) + step}
    records[x == 3] = {"x": torch.tensor([0], device=device)}
    assert x.tolist() == [20, 21, 22, 0, 4, 12]


def test_a_repeated_call_reads_each_tensor_as_it_shows_itself(device):
    base = torch.arange(24.0, device=device).reshape(6, 4)
    z = torch.complex(base, base + 1)
    views = [base, base[2:], base[:1], base[:0], base[:, 1:], base[:, :3], base.T, base[::2]]
    views += [base[:1].expand(6, 4), base.int(), base.clone().requires_grad_(), torch.zeros_like(z)]
    views += [z, z.conj(), z.imag, z.conj().imag, torch.nn.Parameter(base)]
    with shortcuts() as taken:
        for view in views * 2:
            got = interlane.convert({"t": view}).to_torch()["t"]
            assert (got.dtype, got.tolist()) == (view.dtype, view.tolist())
    assert sum(taken) > len(views) / 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: torch.eye(2).to_sparse(), "sparse_coo"),
        (lambda: torch.quantize_per_tensor(torch.ones(2, 2), 0.5, 1, torch.quint8), "quantized"),
        (lambda: torch.nested.nested_tensor([torch.ones(2), torch.ones(2)]), "nested"),
        (lambda: torch.ones(2, 2, device="meta"), "meta"),
    ],
)
def test_a_known_call_refuses_a_tensor_whose_memory_is_not_its_values(make, cause):
    for dtype in torch.float32, torch.uint8:
        interlane.convert({"t": torch.ones(2, 2, dtype=dtype)})
    with pytest.raises(TypeError, match=f"'t' is .*{cause}"):
        interlane.convert({"t": make()})


WRITES = [
    lambda x: interlane.sort_by_key("x", {"x": x}),
    lambda x: interlane.bin_by_key(np.array([1, 0, 0]), x, 2),
    lambda x: interlane.scatter(torch.ones_like(x), [2, 0, 1], x),
    lambda x: interlane.gather(torch.ones_like(x), [2, 0, 1], out=x),
    lambda x: interlane.convert(np.ones(2, "f4"), out=x[1:]),
    lambda x: interlane.matrix(np.ones(3, "f4"), out=x[:, None]),
]


@pytest.mark.parametrize("write", WRITES)
def test_autograd_sees_a_repeated_write(write, device):
    w = torch.ones(3, device=device, requires_grad=True)
    write(torch.zeros(3, device=device))
    x = torch.tensor([30.0, 10, 20], device=device)
    loss = (w * x).sum()
    with shortcuts() as taken:
        write(x)
    assert taken == [True]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("write", WRITES)
def test_a_write_without_grad_does_not_allow_the_next_with_grad(write, device):
    leaf = torch.zeros(3, device=device, requires_grad=True)
    write(torch.zeros(3, device=device))
    with torch.no_grad():
        write(leaf)
    with pytest.raises(ValueError, match="requires grad"):
        write(leaf)


def test_a_repeated_read_and_a_refused_write_leave_autograd_alone(device):
    w = torch.ones(3, device=device, requires_grad=True)
    x = torch.tensor([30.0, 10, 20], device=device)
    loss = (w * x).sum()
    interlane.convert(np.ones(3, "f4"), out=torch.zeros_like(x))
    for _ in range(2):
        interlane.gather(x, [0])
    with pytest.raises(ValueError, match="2 records"):
        interlane.convert(np.ones(2, "f4"), out=x)
    loss.backward()
    assert w.grad.tolist() == [30, 10, 20]


def test_the_training_loop_in_the_manual_learns(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_examples((ROOT / "docs" / "python.md").read_text())
    names = {"interlane": interlane}
    exec(next(each.source for each in examples if each.source.startswith("def train")), names)
    obs = np.random.default_rng(0).normal(size=(1000, 2)).astype("f4")
    interlane.save("steps.npy", {"obs": obs, "reward": 3 * obs[:, 0] - obs[:, 1]})
    model = torch.nn.Linear(2, 1, device=device)
    names["train"](model, torch.optim.SGD(model.parameters(), 0.2), 20, 1, 2, device)
    assert model.weight[0].tolist() == pytest.approx([3, -1], abs=0.01)


def test_workers_of_a_data_loader_share_out_a_mapped_file(tmp_path):
    interlane.save(tmp_path / "a.npy", {"x": np.arange(20)})
    mapped = interlane.load(tmp_path / "a.npy", mmap=True)
    loader = torch.utils.data.DataLoader(
        range(20),
        batch_size=8,
        num_workers=1,
        multiprocessing_context="fork",
        collate_fn=lambda indices: interlane.gather(mapped, indices, "columns").to_torch(),
    )
    assert torch.cat([batch["x"] for batch in loader]).tolist() == list(range(20))
