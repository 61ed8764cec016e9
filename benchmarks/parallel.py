"""Threads, shards and clusters."""

import shutil

import numpy as np

from measure import HERE, table
from workloads import Folders, learning

CHAIN = "--plugin chain --no-boundary"
CRF = f"{CHAIN} --learner crf --l2 2"
PARSER = "--plugin pcfg --loss brackets"


def _traffic(summary: dict[str, float]) -> str:
    megabytes = (
        summary[name] / summary["iterations"] / 1e6 for name in ("bytes_between_workers", "bytes_with_main_process")
    )
    return "{:,.1f} MB; {:,.1f} MB".format(*megabytes)


def workers(folders: Folders) -> str:
    """The first pass, which loads the kernels, is left out. So is the last, which only measures."""
    problems = {
        "parser, up to 15 tokens": (f"{PARSER} --max-length 15 --max-passes 5", "gum.train.ptb"),
        "parser, up to 20 tokens": (f"{PARSER} --max-length 20 --max-passes 4", "gum.train.ptb"),
        "CRF by L-BFGS, chunk": (f"{CRF} --optimizer lbfgs --pairs seen --max-passes 15", "chunk.train.dat"),
        "plain-numpy chain, ocr": (f"--plugin {HERE / 'numpy_chain.py'} -c 100 --max-passes 5", "ocr.train.dat"),
    }
    ways, rows = [("", 1), ("", 2), (" --cluster local", 2)], []
    for name, (flags, file) in problems.items():
        rounds = [[learning(flags + more, file)(folders, jobs).result for more, jobs in ways] for _ in range(3)]
        seconds = [[np.diff([one["seconds"] for one in run["history"][:-1]]).mean() for run in runs] for runs in rounds]
        alone, *others = np.median(seconds, axis=0)
        shared = [f"{other:.2f} s ({alone / other:.2f}×)" for other in others]
        rows.append([name, f"{alone:.2f} s", *shared, _traffic(rounds[0][2])])
    return table("Time per pass;`--jobs 1`;`--jobs 2`;`--cluster local`, 2 workers;Traffic per pass", rows)


def passes_in_shards(folders: Folders) -> str:
    problems = {
        "chunk, SVM": (f"{CHAIN} -c 1000 -e 0.1", "chunk.train.dat"),
        "chunk, CRF with all pairs": (CRF, "chunk.train.dat"),
        "parser, up to 15 tokens": (f"{PARSER} --max-length 15", "gum.train.ptb"),
    }
    rows = []
    for name, (flags, file) in problems.items():
        runs = [learning(f"{flags} --shards {count}", file)(folders, 1).result for count in (1, 16, 64)]
        if not all(run["certified"] for run in runs):
            raise RuntimeError(f"{name} was not certified")
        rows.append([name, *(f"{run['iterations']} in {run['seconds']:.1f} s" for run in runs)])
    return table("Problem;1 shard;16 shards;64 shards", rows)


def copies(folders: Folders) -> str:
    own = Folders(folders.scratch, folders.scratch)
    for number in range(16):
        shutil.copy(folders.data / "chunk.train.dat", folders.scratch / f"copy{number:02}.dat")
    alone = learning(f"{CRF} --pairs all", "copy*.dat")(own, 2)
    shared = learning(f"{CRF} --pairs all --cluster local", "copy*.dat")(own, 4)
    rows = []
    for name, run in {"one process": alone, "`--cluster local --jobs 4`": shared}.items():
        time = f"{run.seconds:.0f} s ({run.seconds / alone.seconds:.2f})"
        memory = f"{run.megabytes:,.0f} MB ({run.megabytes / alone.megabytes:.2f})"
        passes = f"{run.result['iterations']}, {'certified' if run.result['certified'] else 'not certified'}"
        rows.append([name, time, memory, passes, _traffic(run.result) if run is shared else ""])
    return table("Run;Time;Memory;Passes;Traffic per pass", rows)
