"""Runs clang-tidy on C++ and CUDA files, joined so that headers are parsed once."""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_TIDY = Path(sys.executable).parent / "clang-tidy"
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
INCLUDE_FOLDERS = [ROOT / "include", ROOT / "src", ROOT / "tests", ROOT / "bench", ROOT]
# For files that no build compiles as C++.
OWN_FLAGS = ['-DINTERLANE_SHARED_FOLDER=""', *(f"-I{folder}" for folder in INCLUDE_FOLDERS)]


@dataclass
class Unit:
    """Files that are checked in one run."""

    files: list[Path]
    flags: list[str]


def parse_flags(command: str) -> list[str]:
    """The flags that change how a file parses. Warnings are the compiler's job."""
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if word in ("-isystem", "-include"):
            flags += [word, next(words)]
        elif word.startswith(("-D", "-U", "-I", "-m", "-std=")):
            flags.append(word)
    return flags


def compiled_units(builds: list[Path], files: set[Path]) -> list[Unit]:
    """Each source goes with the first build that compiles it."""
    units = []
    remaining = set(files)
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            members = [Path(entry["file"])]
            if members[0].parent.name == "Unity":
                members = [Path(name) for name in INCLUDE.findall(members[0].read_text())]
            members = [file.resolve() for file in members if file.resolve() in remaining]
            if members and members[0].suffix != ".cu":
                remaining -= set(members)
                units.append(Unit(members, parse_flags(entry["command"])))
    return units


def system_flags(units: list[Unit]) -> list[str]:
    """Where the builds found other people's headers."""
    folders = {
        unit.flags[i + 1]
        for unit in units
        for i, flag in enumerate(unit.flags)
        if flag == "-isystem"
    }
    return [f"-isystem{folder}" for folder in sorted(folders)]


def cuda_units(files: set[Path], folder: Path, system: list[str]) -> list[Unit]:
    """Each folder's .cu files as one unit, or each alone where they are programs."""
    toolkit = Path(shutil.which("nvcc") or "").resolve().parent.parent
    # clang includes these two, which CUDA 13 has dropped or ships apart, and lacks two intrinsics.
    (folder / "texture_fetch_functions.h").write_text("")
    (folder / "curand_mtgp32_kernel.h").write_text("")
    (folder / "intrinsics.h").write_text(
        "".join(
            f"template <class T> __device__ void {name}(T*, T);\n" for name in ("__stwb", "__stcs")
        )
    )
    flags = ["-xcuda", "--cuda-host-only", f"--cuda-path={toolkit}", "-nocudalib", "-std=c++20"]
    flags += [
        f"-isystem{toolkit / 'include' / 'cccl'}",
        f"-isystem{folder}",
        "-includeintrinsics.h",
    ]
    flags += OWN_FLAGS + system
    joined: dict[Path, list[Path]] = {}
    for file in sorted(file for file in files if file.suffix == ".cu"):
        joined.setdefault(file if "int main(" in file.read_text() else file.parent, []).append(file)
    return [Unit(members, flags) for members in joined.values()]


def reached_from(sources: list[Path], files: set[Path]) -> set[Path]:
    """The sources, and those of `files` that they include, however indirectly."""
    reached = set()
    pending = list(sources)
    while pending:
        file = pending.pop()
        if file not in reached:
            reached.add(file)
            for name in INCLUDE.findall(file.read_text()):
                pending += {(at / name).resolve() for at in [file.parent, *INCLUDE_FOLDERS]} & files
    return reached


def without_mpi(files: set[Path]) -> set[Path]:
    """The files that parse where no build has found MPI."""
    users = {file for file in files if "#include <mpi.h>" in file.read_text()}
    skipped = {file for file in files if reached_from([file], files) & users}
    print(f"skipped, since they need MPI: {len(skipped)} files")
    return files - skipped


def leftover_units(units: list[Unit], files: set[Path], has_cuda: bool) -> list[Unit]:
    """What no build compiles as C++: outside projects, and headers that nothing includes."""
    flags = ["-std=c++20", "-D__HIP_PLATFORM_AMD__", *OWN_FLAGS]
    flags += system_flags(units)
    leftovers = []
    for file in sorted(files - reached_from([f for unit in units for f in unit.files], files)):
        text = "".join(f.read_text() for f in reached_from([file], files))
        if ("#include <cu" in text or file.suffix in (".cu", ".cuh")) and not has_cuda:
            print(f"skipped, since it needs CUDA: {file.relative_to(ROOT)}")
        elif "#include <hip/" in text and not shutil.which("hipcc"):
            print(f"skipped, since it needs HIP: {file.relative_to(ROOT)}")
        elif "#include <clang-c/" in text:
            print(f"skipped, since it needs libclang: {file.relative_to(ROOT)}")
        else:
            leftovers.append(Unit([file], flags))
    return leftovers


def check(unit: Unit, joined: Path) -> bool:
    main_file = unit.files[0]
    if len(unit.files) > 1 or main_file.suffix != ".cpp":
        joined.write_text("".join(f'#include "{file}"\n' for file in unit.files))
        main_file = joined
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    result = subprocess.run(
        [str(CLANG_TIDY), *options, str(main_file), "--", "-w", *unit.flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, action="append", required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    files = {file.resolve() for file in arguments.files}
    first_build = arguments.build[0]
    has_cuda = "INTERLANE_HAS_CUDA:INTERNAL=ON" in (first_build / "CMakeCache.txt").read_text()
    folder = first_build / "tidy"
    folder.mkdir(exist_ok=True)
    units = compiled_units(arguments.build, files)
    if not any("-DOMPI_SKIP_MPICXX" in unit.flags for unit in units):
        files = without_mpi(files)
    if has_cuda:
        units += cuda_units(files, folder, system_flags(units))
    units += leftover_units(units, files, has_cuda)
    # The largest go first, so that no core waits long at the end.
    units.sort(key=lambda unit: -sum(file.stat().st_size for file in unit.files))

    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(check, units, [folder / f"{i}.cpp" for i in range(len(units))]))
    print(f"clang-tidy: {sum(passed)} of {len(units)} units are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
