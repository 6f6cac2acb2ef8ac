"""Scores `interlane advise` against measurements of random workloads.

    advice_study.py plan | build/time_kernels > times.tsv     needs a GPU
    advice_study.py score times.tsv

Each workload is measured in the advisor's layouts and in rivals that this script makes up, so the
advisor can lose to a layout that it never thought of.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("INTERLANE", str(ROOT / "build" / "interlane"))
# The model was shaped on the cases of seeds 1, 1000 and 2000. After changing it, take a new one.
SEED = 2
CASES = 300
TYPE_BYTES = {"u8": 1, "u16": 2, "f16": 2, "i32": 4, "f32": 4, "f64": 8, "u64": 8}
TYPE_BYTES |= {"bytes16(align=16)": 16, "{x:f32 y:f32 z:f32}": 12}
TYPE_ODDS = [2, 1, 1, 2, 7, 3, 1, 1, 2]
DATA_BYTES = [5e5, 4e6, 1.6e7, 4e7, 1e8, 3e8, 6e8, 1e9]


@dataclass
class Kernel:
    read: list[str]
    write: list[str]
    order: str
    weight: int = 1

    def fields(self) -> list[str]:
        return sorted({name[0] for name in self.read + self.write})

    def text(self) -> str:
        lists = {"read": self.read, "write": self.write}
        uses = [f"{key}={','.join(names)}" for key, names in lists.items() if names]
        return " ".join([*uses, f"order={self.order}"])


@dataclass
class Case:
    name: str
    record: str
    count: int
    kernels: list[Kernel]
    rivals: list[str]
    compound: set[str]  # The fields of several leaves.

    def kernel_texts(self) -> list[str]:
        return [f"{kernel.text()} weight={kernel.weight}" for kernel in self.kernels]


def draw_kernel(dice: random.Random, lengths: dict[str, int], order: str) -> Kernel:
    """`lengths` has each field's name, and 0 unless it is an array."""
    used = dice.choice([1, 2, 2, 3, 4, len(lengths) // 2 + 1, len(lengths)])
    names = sorted(dice.sample(sorted(lengths), min(used, len(lengths))))
    names = [
        f"{name}[{dice.randrange(lengths[name])}]"
        if lengths[name] and dice.random() < 0.15
        else name
        for name in names
    ]
    some = sorted(dice.sample(names, dice.randint(1, len(names))))
    read, write = dice.choice([(names, []), (names, []), (names, some), (names, some), ([], names)])
    return Kernel(read, write, order)


def draw_rivals(dice: random.Random, fields: list[str], kernels: list[Kernel]) -> list[str]:
    def text(groups: list[list[str]], width: str = "") -> str:
        return "groups:" + "/".join(",".join(group) for group in sorted(groups) if group) + width

    rivals = ["aos", "soa", "columns", "aosoa:32", "aosoa:8"]
    for kernel in kernels:
        used = kernel.fields()
        rivals.append(text([used] + [[name] for name in fields if name not in used]))
    if len(kernels) > 1:
        for width in ("", "", "@32"):
            side = {name: dice.randrange(3) for name in fields}
            rivals.append(text([[f for f in fields if side[f] == i] for i in range(3)], width))
    return rivals


def draw_case(dice: random.Random, title: str, mixed: bool) -> Case:
    lengths, members, compound, size = {}, [], set(), 0
    for name in "abcdefghijkl"[: dice.randint(3, 12)]:
        kind = dice.choices(list(TYPE_BYTES), TYPE_ODDS)[0]
        length = lengths[name] = dice.choice(
            [0] * 9 + [2, 3, 3, 4, 9 if TYPE_BYTES[kind] < 9 else 2]
        )
        members.append(f"{name}:{kind}[{length}]" if length else f"{name}:{kind}")
        if length or kind.startswith("{"):
            compound.add(name)
        size += TYPE_BYTES[kind] * max(length, 1)
    record = ("packed " if dice.random() < 0.08 else "") + " ".join(members)
    count = int(dice.choice(DATA_BYTES) * dice.uniform(0.75, 1.25) / size)
    orders = ["linear", "random"]
    if mixed:
        kernels = [
            draw_kernel(dice, lengths, order)
            for order in orders + dice.choices(orders, k=dice.randint(0, 2))
        ]
        for kernel in kernels:
            kernel.weight = dice.choice(
                [1, 3, 10, 30, 100] if kernel.order == "linear" else [1, 2, 5]
            )
    else:
        kernels = [draw_kernel(dice, lengths, dice.choice(orders))]
    return Case(
        title, record, count, kernels, draw_rivals(dice, sorted(lengths), kernels), compound
    )


def draw_cases(seed: int, count: int) -> list[Case]:
    dice = random.Random(seed)
    return [draw_case(dice, f"{seed}.{i}", mixed=i % 3 == 2) for i in range(count)]


def predict(case: Case, gpu: str) -> dict[str, float]:
    """Microseconds by layout, the advisor's pick first."""
    command = [PROGRAM, "advise", "--json", "--gpu", gpu]
    command += ["--record", case.record, "--count", str(case.count)]
    command += [f"--kernel={text}" for text in case.kernel_texts()]
    answer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    times = {entry["layout"]: entry["predicted_us"] for entry in answer["layouts"]}
    return {answer["best"]: times[answer["best"]]} | times


def predict_all(cases: list[Case], gpu: str) -> list[dict[str, float]]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda case: predict(case, gpu), cases))


def plan(cases: list[Case], gpu: str) -> None:
    for case, predicted in zip(cases, predict_all(cases, gpu), strict=True):
        for layout in dict.fromkeys([*case.rivals, *predicted]):
            for i, kernel in enumerate(case.kernels):
                print(f"{case.name} {i}", layout, case.record, case.count, kernel.text(), sep="\t")


@dataclass
class Verdict:
    case: Case
    pick: str
    fastest: str
    loss: float  # The pick's time over the fastest.
    thumb_loss: float
    plain_loss: float  # That of the better of AoS and SoA, which no such rule can beat.
    predicted_ratio: float  # Of AoS to SoA.
    measured_ratio: float
    time_errors: list[float]

    def ratio_error(self) -> float:
        return factor_between(self.predicted_ratio, self.measured_ratio)


def factor_between(a: float, b: float) -> float:
    return max(a / b, b / a)


def rule_of_thumb(case: Case) -> str:
    """AoS if access is random and touches several fields. In a mix the most frequent calls win."""

    def likes_aos(kernel: Kernel) -> bool:
        names = set(kernel.read + kernel.write)
        return kernel.order == "random" and (len(names) > 1 or bool(names & case.compound))

    votes = sum(k.weight if likes_aos(k) else -k.weight for k in case.kernels)
    return "aos" if votes > 0 else "soa"


def judge(case: Case, predicted: dict[str, float], measured: dict[str, float]) -> Verdict:
    """A pick that was not measured counts as a miss."""
    pick = next(iter(predicted))
    fastest = min(sorted(measured), key=lambda layout: measured[layout])
    return Verdict(
        case,
        pick,
        fastest,
        measured.get(pick, math.inf) / measured[fastest],
        measured[rule_of_thumb(case)] / measured[fastest],
        min(measured["aos"], measured["soa"]) / measured[fastest],
        predicted["aos"] / predicted["soa"],
        measured["aos"] / measured["soa"],
        [factor_between(predicted[at], measured[at]) for at in predicted if at in measured],
    )


def share(hits: list[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} ({100 * statistics.mean(hits):.0f}%)"


def report(verdicts: list[Verdict]) -> None:
    for title, chosen in {
        "all": verdicts,
        "single kernels": [v for v in verdicts if len(v.case.kernels) == 1],
        "mixes": [v for v in verdicts if len(v.case.kernels) > 1],
    }.items():
        losses, thumb_losses = [v.loss for v in chosen], [v.thumb_loss for v in chosen]
        errors = [error for v in chosen for error in v.time_errors]
        print(f"{title}:")
        for label, value in {
            "pick within 10% of the fastest": share([loss <= 1.1 for loss in losses]),
            "the rule of thumb's": share([loss <= 1.1 for loss in thumb_losses]),
            "the better of AoS and SoA": share([v.plain_loss <= 1.1 for v in chosen]),
            "worst loss, and the rule's": f"{max(losses):.2f}x, {max(thumb_losses):.2f}x",
            "AoS-to-SoA ratio within 1.5x": share([v.ratio_error() <= 1.5 for v in chosen]),
            "median error of a predicted time": f"{statistics.median(errors):.2f}x",
        }.items():
            print(f"  {label:36}{value}")

    def describe(case: Case) -> str:
        return f"\n    {case.count} x {case.record}\n    {'; '.join(case.kernel_texts())}"

    print("worst picks:")
    for v in sorted(verdicts, key=lambda v: -v.loss)[:5]:
        print(f"  {v.loss:.2f}x: {v.pick} for {v.fastest}{describe(v.case)}")
    print("worst ratios:")
    for v in sorted(verdicts, key=lambda v: -v.ratio_error())[:5]:
        print(f"  {v.predicted_ratio:.2f} for {v.measured_ratio:.2f}{describe(v.case)}")


def score(cases: list[Case], path: Path, gpu: str) -> bool:
    measured: dict[str, dict[str, float]] = {case.name: defaultdict(float) for case in cases}
    weights = {f"{c.name} {i}": k.weight for c in cases for i, k in enumerate(c.kernels)}
    for line in path.read_text().splitlines():
        label, layout, time = line.split("\t")
        if label in weights:
            measured[label.split()[0]][layout] += weights[label] * float(time)
    if not all(measured.values()):
        sys.exit(f"{path} lacks some cases; give the --seed and --cases that planned it")
    verdicts = list(map(judge, cases, predict_all(cases, gpu), measured.values()))
    report(verdicts)
    picks = statistics.mean(v.loss <= 1.1 for v in verdicts)
    ratios = statistics.mean(v.ratio_error() <= 1.5 for v in verdicts)
    thumb = statistics.mean(v.thumb_loss <= 1.1 for v in verdicts)
    return picks >= 0.95 and ratios >= 0.85 and picks > thumb


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["plan", "score"])
    parser.add_argument("times", type=Path, nargs="?", default=ROOT / "bench/advise/h100_times.tsv")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--cases", type=int, default=CASES)
    parser.add_argument("--gpu", default="h100", help="as for interlane advise")
    arguments = parser.parse_args()
    cases = draw_cases(arguments.seed, arguments.cases)
    if arguments.action == "plan":
        plan(cases, arguments.gpu)
        return 0
    if score(cases, arguments.times, arguments.gpu):
        return 0
    print("short of the targets: 95% of picks, 85% of ratios, and ahead of the rule of thumb")
    return 1


if __name__ == "__main__":
    sys.exit(main())
