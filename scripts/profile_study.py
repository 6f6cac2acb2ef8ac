"""Checks `interlane profile` on made-up programs, by porting each to the advised layout.

    profile_study.py FOLDER build trace port time score

The steps may be run apart, and only `trace` and `time` need a GPU. INTERLANE names the command.
The model was fitted on the seeds from 1000 up, and the study takes those from 1.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from made_up_programs import Program, make_program, source

ROOT = Path(__file__).resolve().parent.parent
INTERLANE = os.environ.get("INTERLANE", str(ROOT / "build" / "interlane"))


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds_of(*command: object) -> float:
    start = time.monotonic()
    output_of(*command)
    return time.monotonic() - start


def compile_program(program: Path, text: str, *options: str) -> None:
    program.with_suffix(".cu").write_text(text)
    common = ["-std=c++20", "-O2", "-w", f"-arch=sm_{os.environ.get('CUDAARCHS', '90')}"]
    output_of("nvcc", *common, *options, program.with_suffix(".cu"), "-o", program)


def advice_on(trace: Path) -> Any:
    return json.loads(output_of(INTERLANE, "advise", "--gpu", "h100", "--json", "--trace", trace))


def build(folder: Path, programs: Sequence[Program]) -> None:
    compile_program(folder / "originals", source(programs, {}), "-g")


def trace(folder: Path, programs: Sequence[Program]) -> None:
    seconds = {}
    for each in programs:
        command = [folder / "originals", each.seed]
        profile = [INTERLANE, "profile", "--save", folder / f"{each.seed}.trace.json", "--"]
        seconds[each.seed] = [seconds_of(*command), seconds_of(*profile, *command)]
        (folder / "seconds.json").write_text(json.dumps(seconds))


def port(folder: Path, programs: Sequence[Program]) -> None:
    """A program that is told to stay as it is goes to soa, which shows what it misses."""
    layouts, predicted = {}, {}
    for each in programs:
        advice = advice_on(folder / f"{each.seed}.trace.json")
        changed = [array for array in advice["arrays"] if array["best"] != "aos"]
        best, code = (changed[0]["best"], changed[0]["code"][-1]) if changed else ("aos", "")
        predicted[each.seed] = [best, advice["predicted_speedup"]]
        layouts[each.seed] = re.findall(r"::record, (.*)>$", code) if changed else ["il::soa"]
    (folder / "predicted.json").write_text(json.dumps(predicted))
    options = ["-DNDEBUG", "--expt-relaxed-constexpr", f"-I{ROOT / 'include'}"]
    compile_program(folder / "ports", source(programs, layouts), *options)


def time_ports(folder: Path, programs: Sequence[Program]) -> None:
    """The stopwatch is the first run of `profile`, which leaves the kernels as they are."""
    times = {each.seed: [0.0, 0.0] for each in programs}
    with tempfile.TemporaryDirectory() as scratch:
        only_once = ["sh", "-c", 'mkdir "$0" && exec "$@"', Path(scratch) / "ran"]
        command = [INTERLANE, "profile", "--json", "--", *only_once, folder / "ports", *times]
        found = json.loads(output_of(*command))
    for kernel in found["kernels"]:
        seed = int(kernel["name"][1:].partition("::")[0])
        times[seed]["interlane::" in kernel["name"]] += kernel["measured_us"]
    (folder / "times.json").write_text(json.dumps(times))


def arrays_without_names(folder: Path, program: Program) -> list[str]:
    """The busy arrays, as they are found when the program has no debug information."""
    traced = json.loads((folder / f"{program.seed}.trace.json").read_text())
    (folder / "bare.json").write_text(json.dumps(traced | {"types": []}))
    arrays = advice_on(folder / "bare.json")["arrays"]
    return [f"{a['count']}x{a['record_bytes']}" for a in arrays if a["traffic_share"] >= 0.05]


def score(folder: Path, programs: Sequence[Program]) -> None:
    predicted, times, seconds = (
        json.loads((folder / f"{name}.json").read_text())
        for name in ("predicted", "times", "seconds")
    )
    print(
        "seed kernels arrays found layout predicted measured as_soa plain_s profile_s".replace(
            " ", "\t"
        )
    )
    for each in programs:
        key = str(each.seed)
        (layout, gain), (original, ported) = predicted[key], times[key]
        measured = f"{original / ported:.2f}"
        print(
            *(key, ",".join(each.kinds), f"{each.count}x{each.record_bytes}"),
            *(",".join(arrays_without_names(folder, each)), layout, gain),
            *(("1", measured) if layout == "aos" else (measured, "")),
            *(f"{taken:.2f}" for taken in seconds[key]),
            sep="\t",
        )


def main() -> None:
    steps = {"build": build, "trace": trace, "port": port, "time": time_ports, "score": score}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("steps", nargs="+", choices=steps)
    parser.add_argument("--programs", type=int, default=48)
    parser.add_argument("--first-seed", type=int, default=1)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    programs = [make_program(arguments.first_seed + i) for i in range(arguments.programs)]
    for step in arguments.steps:
        steps[step](arguments.folder.resolve(), programs)


if __name__ == "__main__":
    main()
