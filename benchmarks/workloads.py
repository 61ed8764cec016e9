"""What is timed: each workload of ours, and the peer that it is compared with."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from measure import Timing, inner, svmstruct


class Folders(NamedTuple):
    data: Path
    scratch: Path


class Peer(NamedTuple):
    name: str
    run: Callable[[Folders], Timing]


class Workload(NamedTuple):
    """`run(folders, jobs)` is our side. `goal` is the most that its time may be, as a share of the peer's."""

    name: str
    title: str
    run: Callable[[Folders, int], Timing]
    peer: Peer
    goal: float | None = None


def learning(flags: str, file: str) -> Callable[[Folders, int], Timing]:
    def run(folders: Folders, jobs: int) -> Timing:
        model = folders.scratch / "model"
        return svmstruct("learn", *flags.split(), "--jobs", jobs, "--json", folders.data / file, model)

    return run


Y = Peer("Y", lambda folders: inner("peers", "yardstick", folders.data / "chunk.train.dat"))

WORKLOADS = [
    Workload(
        "chunk",
        "chunk, SVM to ε = 0.1",
        learning("--plugin chain --no-boundary -c 1000 -e 0.1", "chunk.train.dat"),
        Y,
        0.6,
    ),
]
