"""Time each workload beside its peer, alternating and repeated, and print the medians as a Markdown table."""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import Timing
from studies import STUDIES
from workloads import WORKLOADS, Folders, Workload

CORES = min(os.cpu_count() or 1, 2)
CRF_OPTIMUM = 13_263.05
DOCS = Path(__file__).resolve().parents[1] / "docs"
Timings = dict[tuple[str, int], list[Timing]]


def measure(chosen: list[Workload], folders: Folders, repeats: int, thorough: bool) -> Timings:
    """Timings by (name, cores). Each round runs every peer just before the first workload that is compared with it."""
    timings: Timings = defaultdict(list)
    for workload in chosen:
        workload.run(folders, CORES)  # so that compiling is not timed
    for round_number in range(1, repeats + 1):
        for workload in chosen:
            print(f"round {round_number}: {workload.name}", file=sys.stderr)
            wanted = round_number if thorough or not workload.peer.is_slow else 1
            if len(timings[workload.peer.name, 1]) < wanted:
                timings[workload.peer.name, 1].append(workload.peer.run(folders))
            for cores in sorted({1, CORES}):
                timings[workload.name, cores].append(workload.run(folders, cores))
    return timings


def table(chosen: list[Workload], timings: Timings) -> str:
    def seconds(name: str, cores: int) -> float:
        return statistics.median(timing.seconds for timing in timings[name, cores])

    lines = [
        f"| Workload | Ours, {CORES} cores | Ours, 1 core | Memory | Peer, 1 core | Ratio | Ratio, 1 core | Goal |",
        "|---|--:|--:|--:|---|--:|--:|---|",
    ]
    for name, title, _, peer, goal in chosen:
        ours, alone, theirs = seconds(name, CORES), seconds(name, 1), seconds(peer.name, 1)
        memory = max(timing.megabytes for timing in timings[name, CORES])
        verdict = "" if goal is None else f"{goal:.3g}, {'met' if ours / theirs <= goal else '**missed**'}"
        lines.append(
            f"| {title} | {ours:.3g} s | {alone:.3g} s | {memory:.0f} MB | {peer.name}: {theirs:.3g} s "
            f"| **{ours / theirs:.2g}** | {alone / theirs:.2g} | {verdict} |"
        )
    if timings["numpy", 1]:
        ours, theirs = (timings[name, 1][0].result["oracle_calls"] for name in ("numpy", "dlib"))
        lines.append(f"\nThe plain-numpy chain calls its oracle {ours:,} times, and dlib {theirs:,} times.")
    return "\n".join(lines)


def plot(timings: Timings, path: Path) -> None:
    """The distance to the optimum against the time spent optimising."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    svm, crf = figure.subplots(1, 2)
    for name in ("chunk", "esp", "gum"):
        history = timings[name, CORES][0].result["history"]
        shares = [(one["gap"] or one["estimate"]) / history[-1]["primal"] for one in history]
        svm.semilogy([one["seconds"] for one in history], shares, ".-", label=name)
    ours = [(one["seconds"], one["objective"]) for one in timings["crf", CORES][0].result["history"]]
    durations, losses = zip(*timings["CRFsuite L-BFGS", 1][0].result["curve"], strict=True)
    curves = {
        f"svmstruct, {CORES} cores": ours,
        "CRFsuite, 1 core": list(zip(itertools.accumulate(durations), losses, strict=True)),
    }
    for label, curve in curves.items():
        crf.semilogy([seconds for seconds, _ in curve], [value / CRF_OPTIMUM - 1 for _, value in curve], label=label)
    svm.set(title="SVM", xlabel="seconds", ylabel="duality gap / objective")
    crf.set(title="CRF on chunk", xlabel="seconds", ylabel="objective / optimum − 1")
    svm.legend(), crf.legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that benchmarks/prepare.py fills")
    parser.add_argument("--only", nargs="+", choices=[*names, *STUDIES], default=[*names, *STUDIES])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--thorough", action="store_true", help="also repeat the peers that take a minute")
    parser.add_argument("--write", action="store_true", help="put the results into docs/benchmarks.md")
    arguments = parser.parse_args()
    chosen, sections = [workload for workload in WORKLOADS if workload.name in arguments.only], {}
    with tempfile.TemporaryDirectory() as scratch:
        folders = Folders(arguments.data.resolve(), Path(scratch))
        timings = measure(chosen, folders, arguments.repeats, arguments.thorough)
        if chosen:
            sections["peers"] = table(chosen, timings)
            print(sections["peers"], end="\n\n", flush=True)
        for name in (name for name in STUDIES if name in arguments.only):
            sections[name] = STUDIES[name](folders)
            print(sections[name], end="\n\n", flush=True)
    if arguments.write:
        if len(chosen) == len(WORKLOADS):
            plot(timings, DOCS / "convergence.png")
        else:
            sections.pop("peers", None)
        page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
        for name, text in sections.items():
            before, start, rest = page.partition(f"<!-- {name} -->")
            page = f"{before}{start}\n{text}\n{rest[rest.index('<!-- end -->') :]}"
        (DOCS / "benchmarks.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
