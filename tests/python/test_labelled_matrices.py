"""A sparse matrix beside other columns, such as its labels."""

import interlane
import numpy as np
import pytest

sparse = pytest.importorskip("scipy.sparse")

pytestmark = pytest.mark.filterwarnings("error::interlane.DataWarning")


@pytest.fixture
def product():
    """[[1, 8], [0, 9]], with its first row out of order."""
    return sparse.csr_array(([8.0, 1, 9], [1, 0, 1], [0, 2, 3]))


def test_a_matrix_is_saved_with_its_labels_and_in_rising_order(tmp_path, product):
    path = tmp_path / "a.libsvm"
    for data, fields in (
        ({"label": [1, -1], "X": product}, None),
        ({"X": product.tocoo(), "y": [1, -1], "other": product}, {"label": "y", "X": "X"}),
        (interlane.pack({"label": [1, -1], "X": product}), None),
    ):
        interlane.save(path, data, fields=fields)
        assert path.read_text() == "1 0:1 1:8\n-1 1:9\n"
    assert product.indices.tolist() == [1, 0, 1]


def test_the_matrix_comes_back_with_all_its_columns():
    matrix = sparse.csr_array([[0, 2j, 0]])
    records = interlane.convert({"X": matrix, "label": [3]})
    assert records["label"].tolist() == [3]
    assert np.array_equal(records.to_scipy().toarray(), matrix.toarray())


def test_lists_that_would_share_a_name_are_refused(product):
    for data in {"X": product, "Y": product}, {"X": product, "values": [1, 2]}:
        with pytest.raises(ValueError, match="already has the name"):
            interlane.convert(data)


def test_values_that_are_made_up_beside_another_list_are_told():
    lists = {"indices": interlane.Ragged([0, 1], [0]), "data": interlane.Ragged([0, 1], [7.0])}
    with pytest.warns(interlane.DataWarning, match="each entry is 1"):
        interlane.convert(lists).to_scipy()
    assert interlane.convert(lists, fields=["indices"]).to_scipy().toarray().tolist() == [[1]]
