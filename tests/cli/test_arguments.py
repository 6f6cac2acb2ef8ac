"""Record, layout and kernel text, names and numbers, as people type and paste them."""

import json

import numpy as np
import pytest
from program import convert, info, refusal, run, save_npy, write

RECORD = 'packed größe:f32[3] "red channel":u8 tag:bytes4(align=4) size=20'
LAYOUT = 'groups:größe,tag/"red channel"@8'
KERNEL = 'read=größe,"red channel" write=all order=random weight=250'


def advice(record=RECORD, layout=LAYOUT, kernel=KERNEL, count="100000"):
    options = ["--record", record, "--layout", layout, "--kernel", kernel, "--count", count]
    return ["advise", "--gpu", "h100", *options]


@pytest.fixture(scope="module")
def clean():
    return run(*advice()).stdout


@pytest.mark.parametrize("space", ["\t", " \r\n\r\n", "\u00a0", "\u202f", "\u200b ", "\ufeff "])
def test_any_white_space_parts_words_and_is_no_part_of_a_name(clean, space):
    def spaced(text):
        text = text.replace(" ", space).replace(",", "," + space)
        return space + text.replace(f"red{space}", "red ") + space

    assert run(*advice(*map(spaced, (RECORD, LAYOUT, KERNEL)))).stdout == clean


def test_keywords_have_any_case_and_numbers_any_spelling(clean):
    arguments = advice(
        'Packed größe:F32[3], "red channel":U8, tag:Bytes4(ALIGN=4), Size=20',
        LAYOUT.replace("groups", "Groups"),
        'Read=größe,"red channel" WRITE=All Order=RANDOM weight=+2.5E2',
        "+1E5",
    )
    assert run(*arguments).stdout == clean.replace("write=all", "write=All")


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"record": "“größe”:f32"}, "this quote is curly"),
        ({"record": "red channel:u8"}, '"two words":f32'),
        ({"kernel": "read=red channel"}, "goes in double quotes"),
        ({"kernel": "read=tag weight=0,5"}, "decimals follow a point"),
        ({"kernel": "read=TAG"}, 'did you mean "tag"'),
        ({"count": "100,000"}, "without separators"),
        ({"count": "100.000"}, "without separators"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(changed, cause):
    assert cause in refusal(*advice(**changed), status=2)


@pytest.mark.filterwarnings("ignore:Stored array in format")
def test_odd_names_are_kept_and_can_be_chosen(tmp_path):
    names = ["\ufeffid", "a\u00a0b", "“q”", "red channel", "größe", " y", "a,b"]
    source = save_npy(tmp_path / "été 1.npy", np.ones(2, [(name, "u1") for name in names]))
    middle = convert(source.rename(source.with_suffix(".NPY")), tmp_path / "été 2.SafeTensors")
    assert [field["name"] for field in info(middle)["tables"][0]["fields"]] == names
    chosen = convert(middle, tmp_path / "b.npy", "--fields", 'größe , red channel, " y","a,b",')
    assert np.load(chosen).dtype.names == ("größe", "red channel", " y", "a,b")


def test_choices_have_any_case_and_counts_any_spelling(tmp_path):
    text = b"%%MatrixMarket matrix coordinate real symmetric\n200 200 1\n2 1 5\n"
    source, packed = write(tmp_path / "a.mtx", text), tmp_path / "a.safetensors"
    for given, window in ("ALL", 200), ("1E2", 100):
        run("pack", source, packed, "--sort-window", given, "--device", "CPU", "--threads", "+2")
        assert info(packed)["tables"][0]["packed"]["sort_window"] == window
    assert convert(packed, tmp_path / "b.mtx", "--symmetry", "Symmetric").read_bytes() == text
    assert (
        info(convert(packed, tmp_path / "a.ply", "--ply-encoding", "ASCII"))["ply_encoding"]
        == "ascii"
    )
    one_cell = ["--record", "abc", "--from", "AoS", "--to", "SoA", "--simd", "Scalar", "--json"]
    assert json.loads(run("bench", *one_cell, "--count", "1e2").stdout)["cells"][0]["count"] == 100
