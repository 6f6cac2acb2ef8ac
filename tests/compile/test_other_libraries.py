"""glm's and Eigen's types as members, under the settings that change how they are copied."""

import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
FLAGS = ["-std=c++20", f"-I{HERE.parents[1] / 'include'}", "-isystem", "/usr/include/eigen3"]
HEADERS = {"GLM": "glm/glm.hpp", "EIGEN": "Eigen/Core"}


def run(*command: str | Path, folder: Path) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def options_for(compiler: str, library: str, settings: str) -> list[str | Path]:
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    probe = f"#if !__has_include(<{HEADERS[library]}>)\nabsent\n#endif\n"
    if "absent" in subprocess.check_output(
        ["g++", *FLAGS, "-E", "-P", "-xc++", "-"], input=probe, text=True
    ):
        pytest.skip(f"{HEADERS[library]} is not installed")
    defines = [f"-D{name}" for name in (f"WITH_{library}", *settings.split())]
    return [*FLAGS, *defines, HERE / "other_libraries.cpp"]


@pytest.mark.parametrize(
    ("compiler", "library", "settings"),
    [
        ("g++", "GLM", "EVERY_LAYOUT"),
        ("g++", "GLM", "GLM_FORCE_SWIZZLE GLM_FORCE_INTRINSICS GLM_FORCE_DEFAULT_ALIGNED_GENTYPES"),
        ("clang++", "GLM", "GLM_FORCE_CTOR_INIT GLM_FORCE_SWIZZLE"),
        ("g++", "EIGEN", ""),
    ],
)
def test_members_act_as_in_a_plain_array(
    compiler: str, library: str, settings: str, tmp_path: Path
) -> None:
    options = options_for(compiler, library, settings)
    run(compiler, *options, "-Wall", "-Wextra", "-Werror", "-o", "program", folder=tmp_path)
    run(tmp_path / "program", folder=tmp_path)


@pytest.mark.parametrize("library", HEADERS)
def test_a_kernel_takes_them(library: str, tmp_path: Path) -> None:
    options = options_for("nvcc", library, "NDEBUG")
    run("nvcc", "-x", "cu", "-ptx", "--expt-relaxed-constexpr", *options, folder=tmp_path)
    assert "st.global.f32" in (tmp_path / "other_libraries.ptx").read_text()
