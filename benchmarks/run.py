"""Time each workload beside its peer, alternating and repeated, and print the medians as a Markdown table."""

import argparse
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import Timing
from workloads import WORKLOADS, Folders, Workload

CORES = min(os.cpu_count() or 1, 2)
Timings = dict[tuple[str, int], list[Timing]]


def measure(chosen: list[Workload], folders: Folders, repeats: int) -> Timings:
    """Timings by (name, cores). Each round runs every peer just before the first workload that is compared with it."""
    timings: Timings = defaultdict(list)
    for workload in chosen:
        workload.run(folders, CORES)  # so that compiling is not timed
    for round_number in range(1, repeats + 1):
        for workload in chosen:
            print(f"round {round_number}: {workload.name}", file=sys.stderr)
            if len(timings[workload.peer.name, 1]) < round_number:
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
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of workload files (see docs/benchmarks.md)")
    parser.add_argument("--only", nargs="+", choices=[workload.name for workload in WORKLOADS])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    chosen = [workload for workload in WORKLOADS if not arguments.only or workload.name in arguments.only]
    with tempfile.TemporaryDirectory() as scratch:
        timings = measure(chosen, Folders(arguments.data.resolve(), Path(scratch)), arguments.repeats)
    print(table(chosen, timings))


if __name__ == "__main__":
    main()
