"""PyTorch's tensors: autograd sees each write, and a tensor gives the values that it shows."""

import interlane
import numpy as np
import pytest

torch = pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not (torch.cuda.is_available() and interlane.cuda_available()):
        pytest.skip("there is no GPU")
    return request.param


WRITES = [
    lambda x: interlane.sort_by_key("x", {"x": x}),
    lambda x: interlane.bin_by_key([1, 0, 0], x, 2),
    lambda x: interlane.scatter(torch.ones_like(x), [2, 0, 1], x),
    lambda x: interlane.gather(torch.ones_like(x), [2, 0, 1], out=x),
    lambda x: interlane.convert(np.ones(2, "f4"), out=x[1:]),
]


@pytest.mark.parametrize("write", WRITES)
def test_backward_refuses_a_tensor_that_was_written(write, device):
    w = torch.ones(3, device=device, requires_grad=True)
    x = torch.tensor([30.0, 10, 20], device=device)
    loss = (w * x).sum()
    write(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_reading_and_a_refused_write_leave_autograd_alone(device):
    w = torch.ones(3, device=device, requires_grad=True)
    x = torch.tensor([30.0, 10, 20], device=device)
    loss = (w * x).sum()
    interlane.gather({"w": w, "x": x}, [0])
    with pytest.raises(ValueError, match="2 records"):
        interlane.convert(np.ones(2, "f4"), out=x)
    loss.backward()
    assert w.grad.tolist() == [30, 10, 20]


@pytest.mark.parametrize("write", WRITES)
def test_a_tensor_that_requires_grad_is_written_only_without_grad(write, device):
    leaf = torch.tensor([30.0, 10, 20], device=device, requires_grad=True)
    for tensor in leaf, leaf * 1:
        with pytest.raises(ValueError, match="requires grad"):
            write(tensor)
        assert tensor.tolist() == [30, 10, 20]
    with torch.no_grad():
        write(leaf)
    assert leaf.tolist() != [30, 10, 20]


def test_a_tensor_of_inference_mode_is_written():
    with torch.inference_mode():
        x = torch.tensor([2, 1])
        interlane.sort_by_key("x", {"x": x})
    assert x.tolist() == [1, 2]


def test_a_conjugated_or_negated_view_is_read_as_shown_and_never_written(device):
    z = torch.tensor([1 + 2j], device=device).conj()
    for view in z, z.imag:
        assert interlane.convert(view).to_numpy().tolist() == view.tolist()
        with pytest.raises(ValueError, match="negated or conjugated"):
            interlane.convert(torch.zeros_like(view), out=view)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: torch.eye(2).to_sparse(), "sparse_coo"),
        (lambda: torch.eye(2).to_sparse_csr(), "sparse_csr"),
        (lambda: torch.quantize_per_tensor(torch.ones(2), 0.5, 1, torch.quint8), "quantized"),
        (lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]), "nested"),
        (lambda: torch.ones(2, device="meta"), "meta"),
        (lambda: torch.masked.masked_tensor(torch.ones(2), torch.arange(2) > 0), "MaskedTensor"),
    ],
)
def test_a_tensor_whose_memory_is_not_its_values_is_refused_by_name(make, cause):
    with pytest.raises(TypeError, match=f"'t' is .*{cause}"):
        interlane.convert({"t": make()})


def test_a_parameter_dict_is_saved_with_its_tensors(tmp_path, device):
    means = torch.arange(6.0, device=device).reshape(2, 3)
    interlane.save(tmp_path / "a.safetensors", torch.nn.ParameterDict({"means": means}))
    assert interlane.load(tmp_path / "a.safetensors")["means"].tolist() == means.tolist()


def test_tensors_in_lists_are_read():
    losses = [torch.tensor(0.5, requires_grad=True), torch.tensor(1.5)]
    records = interlane.unpack(interlane.pack({"loss": losses, "ids": [torch.arange(2), [7]]}))
    assert records["loss"].tolist() == [0.5, 1.5]
    assert [row.tolist() for row in records["ids"]] == [[0, 1], [7]]
