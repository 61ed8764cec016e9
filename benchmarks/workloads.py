"""What is timed: each workload of ours, and the peer that it is compared with."""

import json
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from measure import HERE, Timing, command, inner, svmstruct


class Folders(NamedTuple):
    data: Path
    scratch: Path


class Peer(NamedTuple):
    name: str
    run: Callable[[Folders], Timing]
    is_slow: bool = False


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
        timing = svmstruct("learn", *flags.split(), "--jobs", jobs, "--json", folders.data / file, model)
        with zipfile.ZipFile(model) as archive:
            timing.result["history"] = json.loads(archive.read("header.json"))["summary"]["history"]
        return timing

    return run


def drop_in(line: str, file: str) -> Callable[[Folders, int], Timing]:
    """These have no --jobs, so the process is confined to that many cores."""
    program, *flags = line.split()
    path = Path(sys.executable).with_name(program)
    model = "model.txt"  # a name of its own, since `svmstruct learn` does not replace a text file
    return lambda folders, jobs: command(path, *flags, folders.data / file, folders.scratch / model, cores=jobs)


def in_process(function: str) -> Callable[[Folders, int], Timing]:
    return lambda folders, jobs: inner("ours", function, folders.data, jobs)


Y = Peer("Y", lambda folders: inner("peers", "yardstick", folders.data / "chunk.train.dat"))
CRFSUITE_LBFGS = Peer(
    "CRFsuite L-BFGS", lambda folders: inner("peers", "crfsuite_lbfgs", folders.data / "chunk.train.dat"), True
)
NLTK = Peer("NLTK Viterbi", lambda folders: inner("peers", "nltk_parse", folders.data), True)
DLIB = Peer("dlib", lambda folders: inner("peers", "dlib_chain", folders.data / "ocr.test.dat"), True)
LIBLINEAR = Peer("LIBLINEAR", lambda folders: inner("peers", "liblinear", folders.data / "letters.train.dat"))
CRFSUITE_TAGGER = Peer("CRFsuite tagger", lambda folders: inner("peers", "crfsuite_tag", folders.data, folders.scratch))

WORKLOADS = [
    Workload(
        "chunk",
        "chunk, SVM to ε = 0.1",
        learning("--plugin chain --no-boundary -c 1000 -e 0.1", "chunk.train.dat"),
        Y,
        0.5,
    ),
    Workload("esp", "esp, NER from text to model", learning("--plugin ner", "esp.train.conll"), Y, 2),
    Workload(
        "gum",
        "GUM, SVM2 parser",
        learning("--plugin pcfg --max-length 10 -p 2 -o 1 -c 3899 -e 0.01", "gum.train.ptb"),
        Y,
        4,
    ),
    Workload(
        "crf",
        "chunk, CRF certified to 0.1%",
        learning("--plugin chain --no-boundary --learner crf --pairs seen --l2 2", "chunk.train.dat"),
        CRFSUITE_LBFGS,
        1 / 10,
    ),
    Workload(
        "crf-all",
        "the same with `--pairs all`",
        learning("--plugin chain --no-boundary --learner crf --pairs all --l2 2", "chunk.train.dat"),
        Y,
        1.5,
    ),
    Workload("esp-crf", "esp, NER by a certified CRF", learning("--plugin ner --learner crf", "esp.train.conll"), Y, 4),
    Workload(
        "numpy",
        "ocr.test, a chain in plain numpy",
        learning(f"--plugin {HERE / 'numpy_chain.py'} -c 100 -e 0.01", "ocr.test.dat"),
        DLIB,
        1 / 4,
    ),
    Workload("hmm", "ocr, svm_hmm_learn", drop_in("svm_hmm_learn -c 100 -e 0.01", "ocr.train.dat"), Y, 1),
    Workload(
        "classes",
        "letters, svm_multiclass_learn",
        drop_in("svm_multiclass_learn -c 100000 -e 0.1", "letters.train.dat"),
        Y,
        1,
    ),
    Workload("letters", "letters, fitting to 0.1%", in_process("fit_letters"), LIBLINEAR, 0.6),
    Workload("dense", "a chain of 768 dense features", in_process("fit_dense_chain"), Y, 4),
    Workload("tagging", "tagging chunk.test, loaded", in_process("tag"), CRFSUITE_TAGGER, 1 / 3),
    Workload("parsing", "GUM, parsing 60 short sentences", in_process("parse"), NLTK, 1 / 300),
]
