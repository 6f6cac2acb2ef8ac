"""Offsets and sparse matrices that contradict themselves, and matrices out of order."""

import interlane
import numpy as np
import pytest


@pytest.mark.parametrize(
    "offsets", [[0, 3, 1, 9], [0, 6], [1, 0], [-1, 0], np.array([0, 2**63], "u8"), [0.0], [], [[0]]]
)
def test_wrong_offsets_are_refused_at_once(offsets):
    with pytest.raises(ValueError, match="the offsets of a Ragged"):
        interlane.Ragged(offsets, np.arange(5))


@pytest.mark.parametrize("changed", [[0, 3, 1, 5], [0, 1, 3, 9], [-2, 1, 3, 5]])
@pytest.mark.parametrize("use", [list, interlane.convert, interlane.pack])
def test_offsets_that_go_wrong_later_are_refused_when_used(changed, use):
    lists = interlane.Ragged(np.array([0, 1, 3, 5]), np.arange(5))
    lists.offsets[:] = changed
    with pytest.raises(ValueError, match="offset"):
        use(lists)


def test_a_ragged_alone_is_a_list_named_values():
    records = interlane.convert(interlane.Ragged([0, 2, 4], [1, 2, 3, 4]))
    assert [row.tolist() for row in records["values"]] == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("form", "part", "value"),
    [
        ("csr", "indices", 3),
        ("csr", "indices", -1),
        ("csr", "indptr", 0),
        ("csc", "indices", 2),
        ("csc", "indptr", 7),
        ("coo", "row", 2),
        ("coo", "col", -1),
    ],
)
@pytest.mark.parametrize("use", [interlane.convert, interlane.pack])
def test_a_malformed_matrix_is_refused(form, part, value, use):
    matrix = pytest.importorskip("scipy.sparse").csr_array(np.ones((2, 3))).asformat(form)
    getattr(matrix, part)[-1] = value
    with pytest.raises(ValueError, match="the sparse matrix"):
        use(matrix)


def test_pack_keeps_the_order_and_the_duplicates_of_a_matrix():
    sparse = pytest.importorskip("scipy.sparse")
    matrix = sparse.csr_array(([8.0, 1, 2], [1, 0, 1], [0, 3]), shape=(1, 2))
    assert interlane.unpack(interlane.pack(matrix)).indices.tolist() == [1, 0, 1]


@pytest.mark.parametrize("wrap", [lambda matrix: matrix, interlane.pack], ids=["matrix", "packed"])
@pytest.mark.filterwarnings("ignore::interlane.DataWarning")
def test_scikit_learn_reads_a_saved_matrix_whose_entries_were_out_of_order(tmp_path, wrap):
    sparse = pytest.importorskip("scipy.sparse")
    datasets = pytest.importorskip("sklearn.datasets")
    matrix = sparse.csr_array(([8.0, 1, 2], [1, 0, 1], [0, 3]), shape=(1, 2))
    interlane.save(tmp_path / "a.libsvm", wrap(matrix))
    assert datasets.load_svmlight_file(tmp_path / "a.libsvm")[0].toarray().tolist() == [[1, 10]]
    assert matrix.indices.tolist() == [1, 0, 1]
