"""Time each workload beside its peer, alternating and repeated, and print the medians as a Markdown table."""

import argparse
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import Timing
from studies import OWN_FILES, STUDIES
from workloads import WORKLOADS, Folders, Workload

CORES = min(os.cpu_count() or 1, 2)
DOCS = Path(__file__).resolve().parents[1] / "docs"
Timings = dict[tuple[str, int], list[Timing]]


def measure(chosen: list[Workload], folders: Folders, repeats: int, thorough: bool) -> Timings:
    """Timings by (name, cores). Each round runs a peer just before the workload that is compared with it."""
    timings: Timings = defaultdict(list)
    for workload in chosen:
        workload.run(folders, CORES)  # so that compiling is not timed
    for round_number in range(1, repeats + 1):
        for workload in chosen:
            print(f"round {round_number}: {workload.name}", file=sys.stderr)
            if (peer := workload.peer) and (round_number == 1 or thorough or not peer.is_slow):
                timings[peer.name, 1].append(peer.run(folders))
            for cores in sorted({1, CORES}):
                timings[workload.name, cores].append(workload.run(folders, cores))
    return timings


def median_seconds(timings: Timings, name: str, cores: int) -> float:
    return statistics.median(timing.seconds for timing in timings[name, cores])


def _times(ratio: float) -> str:
    """Two digits are all that the noise leaves."""
    return f"{float(f'{ratio:.2g}'):,g}"


def table(chosen: list[Workload], timings: Timings) -> str:
    lines = [
        f"| Workload | svmstruct, {CORES} cores | 1 core | Memory | Peer, 1 core | Times faster | On 1 core |",
        "|---|--:|--:|--:|---|--:|--:|",
    ]
    for name, title, _, peer in chosen:
        ours, alone = median_seconds(timings, name, CORES), median_seconds(timings, name, 1)
        memory = max(timing.megabytes for timing in timings[name, CORES])
        beside = "| |"
        if peer is not None:
            theirs = median_seconds(timings, peer.name, 1)
            beside = f"{peer.name}: {theirs:.3g} s | **{_times(theirs / ours)}** | {_times(theirs / alone)}"
        lines.append(f"| {title} | {ours:.3g} s | {alone:.3g} s | {memory:.0f} MB | {beside} |")
    if timings["numpy", 1]:
        ours, theirs = (timings[name, 1][0].result["oracle_calls"] for name in ("numpy", "dlib"))
        lines.append(f"\nThe plain-numpy chain calls its oracle {ours:,} times, and dlib {theirs:,} times.")
    return "\n".join(lines)


def plot(timings: Timings, path: Path) -> None:
    """A pair of bars for each workload that has a peer, in which the peer's time is the unit."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes, compared = figure.subplots(), [one for one in WORKLOADS if one.peer is not None]
    for row, (name, _, _, peer) in enumerate(compared):
        ours, theirs = median_seconds(timings, name, CORES), median_seconds(timings, peer.name, 1)
        bars = axes.barh([row - 0.2, row + 0.2], [ours / theirs, 1], 0.38, color=["#1f6fb2", "#bbbbbb"])
        axes.bar_label(bars, [f"svmstruct: {ours:.3g} s", f"{peer.name}: {theirs:.3g} s"], padding=3, fontsize=9)
    axes.set_yticks(range(len(compared)), [one.title for one in compared])
    axes.set(xticks=[], xlim=(0, 1.5 * axes.get_xlim()[1]), title="Time beside each peer; shorter is better")
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=100)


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
            if lacking := [file for file in OWN_FILES.get(name, ()) if not (folders.data / file).exists()]:
                print(f"{name} is left out, for lack of {', '.join(lacking)}", end="\n\n")
                continue
            sections[name] = STUDIES[name](folders)
            print(sections[name], end="\n\n", flush=True)
    if arguments.write:
        if len(chosen) == len(WORKLOADS):
            plot(timings, DOCS / "speed.png")
        else:
            sections.pop("peers", None)
        page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
        for name, text in sections.items():
            before, start, rest = page.partition(f"<!-- {name} -->")
            page = f"{before}{start}\n{text}\n{rest[rest.index('<!-- end -->') :]}"
        (DOCS / "benchmarks.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
