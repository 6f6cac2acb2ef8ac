"""An option decides a file's format, or else its ending, or else its content."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import wave

import interlane
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from oracle import shared_file

pytestmark = pytest.mark.filterwarnings("error")

ROWS = b"1 0:0.5 3:2\n-1 2:4\n"
TABLE = pa.table({"x": [1.0, 2.0]})
PCD = b"# .PCD v0.7\nVERSION 0.7\nFIELDS x\nSIZE 4\nTYPE F\nPOINTS 1\nDATA binary\n\0\0\0\0"


def written_by(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def write_tar(buffer):
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("empty"))


def write_arrow_stream(buffer):
    with pa.ipc.new_stream(buffer, TABLE.schema) as stream:
        stream.write(TABLE)


def write_named_gzip(buffer):
    with gzip.GzipFile("rows", "w", fileobj=buffer) as file:
        file.write(ROWS)


def write_wav(buffer):
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8))


NOISE = np.random.default_rng(0).bytes(300_000)
FOREIGN = [
    ("gzip", gzip.compress(ROWS)),
    ("gzip", gzip.compress(NOISE)),
    ("gzip", written_by(write_named_gzip)),
    *(("zstd", pa.compress(data, "zstd", asbytes=True)) for data in (ROWS, NOISE, bytes(10**6))),
    ("LZ4", pa.compress(ROWS, "lz4", asbytes=True)),
    ("xz", lzma.compress(ROWS)),
    ("bzip2", bz2.compress(ROWS)),
    ("ZIP", written_by(lambda buffer: np.savez(buffer, x=[1]))),
    ("tar", written_by(write_tar)),
    *(("pickle", pickle.dumps(data, n)) for data in ({"x": 1}, np.ones(2)) for n in (2, 3, 4)),
    ("WAV", written_by(write_wav)),
    ("Git LFS", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"),
    ("NetCDF", b"CDF\1\0\0\0\0\0\0\0\x0a\0\0\0\1" + bytes(16)),
    ("TIFF", b"II*\0\x88\x13\0\0".ljust(5000, b"\0") + b"\1\0\0\1" + bytes(14)),
    ("TIFF", b"MM\0*\0\0\0\x08\0\1\1\0" + bytes(14)),
    ("STL", bytes(80) + b"\2\0\0\0" + bytes(100)),
    ("NIfTI", b"\x5c\1".ljust(344, b"\0") + b"n+1\0"),
    ("DICOM", bytes(128) + b"DICM\2\0\0\0"),
    ("XML", b'<?xml version="1.0"?><VTKFile/>'),
    ("Parquet", written_by(lambda buffer: pyarrow.parquet.write_table(TABLE, buffer))),
    ("Arrow", written_by(lambda buffer: pyarrow.feather.write_feather(TABLE, buffer))),
    ("Arrow stream", written_by(write_arrow_stream)),
    ("PCD", PCD),
    ("HDF5", b"\x89HDF\r\n\x1a\n" + bytes(88)),
    ("FITS", b"SIMPLE  =                    T".ljust(2880)),
]


@pytest.mark.parametrize(("name", "content"), FOREIGN, ids=[name for name, _ in FOREIGN])
def test_another_format_is_named_whatever_its_ending(tmp_path, name, content):
    for ending, records in {"": [None, "b:u8"], ".bin": [None, "b:u8"], ".libsvm": [None]}.items():
        path = tmp_path / f"a{ending}"
        path.write_bytes(content)
        for record in records:
            with pytest.raises(interlane.FileError, match=f"is .*{name}.*does not read"):
                interlane.load(path, record=record)
        assert interlane.load(path, record="b:u8", format="raw")["b"].tobytes() == content


@pytest.mark.parametrize(
    ("name", "cause"),
    [("pcd_binary.pcd", "PCD"), ("las12_format3.las", "LAS"), ("las14_evlr.las", "LAS")],
)
def test_real_point_clouds_are_named(tmp_path, name, cause):
    (tmp_path / "a.bin").write_bytes(shared_file(name).read_bytes())
    with pytest.raises(interlane.FileError, match=f"{cause}.*format='raw'"):
        interlane.load(tmp_path / "a.bin", record="b:u8")


@pytest.mark.parametrize("name", ["a.pcd", "a.LAZ", "a.libsvm.gz", "a.h5", "a.csv"])
def test_an_ending_alone_names_another_format(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(8))
    with pytest.raises(interlane.FileError, match="by its name"):
        interlane.load(tmp_path / name, record="b:u8")


@pytest.mark.parametrize(
    "rest",
    [bytes(400), np.arange(100, dtype="u4").tobytes(), NOISE[:400]],
    ids=["zeros", "counts", "noise"],
)
def test_raw_bytes_may_start_with_a_short_magic_number(tmp_path, rest):
    magics = [
        b"\x1f\x8b",
        b"\x1f\x8b\x08\0",
        b"\x28\xb5\x2f\xfd",
        b"PK\3\4",
        b"BZh9",
        b"LASF",
        b"PAR1",
        b"RIFF",
        b"II*\0",
        b"CDF\1",
        b"BM",
    ]
    for magic in [*magics, b"ply\n", b"\x93NUMPY", b"\x80\4", b"\xff" * 4, b"\4" + bytes(7) + b"{"]:
        (tmp_path / "a.bin").write_bytes(magic + rest)
        assert interlane.load(tmp_path / "a.bin", record="b:u8")["b"].tobytes() == magic + rest


@pytest.mark.parametrize("format", ["ply", "npy", "safetensors", "libsvm", "mtx"])
def test_our_formats_under_other_names(tmp_path, format):
    lists = {"indices": interlane.Ragged([0, 1], [0]), "values": interlane.Ragged([0, 1], [2.5])}
    data = {"libsvm": {"label": np.ones(1), **lists}, "mtx": lists}.get(format, {"x": np.ones(1)})
    wrong = "a.npy" if format == "ply" else "a.ply"
    for name in "heart_scale", "rank.train", "train.txt", "a.bin", wrong:
        interlane.save(tmp_path / name, data, format=format)
        assert interlane.load(tmp_path / name, format=format).keys() == list(data)
        if name != wrong:
            assert interlane.load(tmp_path / name).keys() == list(data)
            with pytest.raises(interlane.FileError, match=f"{format} file.*format='raw'"):
                interlane.load(tmp_path / name, record="b:u8")
    with pytest.raises(interlane.FileError, match=f"give format='{format}'"):
        interlane.load(tmp_path / wrong)


@pytest.mark.parametrize("name", ["scan.xyz", "scan.txt", "scan.bin"])
def test_text_is_not_taken_for_binary_numbers(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(b"1.5 2.5 3.5\n" * 1000)
    with pytest.raises(interlane.FileError, match="is text in an unknown format.*format='raw'"):
        interlane.load(path, record="x:f32 y:f32 z:f32")
    assert len(interlane.load(path, record="x:f32 y:f32 z:f32", format="raw")) == 1000
    assert interlane.load(path, record=np.dtype([("line", "S12")]))["line"][7] == b"1.5 2.5 3.5\n"


def test_libsvm_is_known_after_long_comments(tmp_path):
    (tmp_path / "train").write_bytes(b"# a comment\n" * 4000 + ROWS)
    assert len(interlane.load(tmp_path / "train")) == 2


def test_a_format_that_nothing_tells(tmp_path):
    path = tmp_path / "labels.txt"
    path.write_text("1\n0\n")
    with pytest.raises(ValueError, match="give format=, or for raw bytes record="):
        interlane.load(path)
    assert interlane.load_tables(path, format="libsvm")[""]["label"].tolist() == [1, 0]
    with pytest.raises(ValueError, match="or give format="):
        interlane.save(path, np.zeros(1))
    with pytest.raises(ValueError, match="format must be one of"):
        interlane.load(path, format="csv")
