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
    """`run(folders, jobs)` is our side. A `peer` does the same job on the same data."""

    name: str
    title: str
    run: Callable[[Folders, int], Timing]
    peer: Peer | None = None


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


PERCEPTRON = Peer(
    "CRFsuite's perceptron", lambda folders: inner("peers", "crfsuite_perceptron", folders.data / "chunk.train.dat")
)
CRFSUITE_LBFGS = Peer(
    "CRFsuite L-BFGS", lambda folders: inner("peers", "crfsuite_lbfgs", folders.data / "chunk.train.dat"), True
)
NLTK = Peer("NLTK Viterbi", lambda folders: inner("peers", "nltk_parse", folders.data), True)
DLIB = Peer("dlib", lambda folders: inner("peers", "dlib_chain", folders.data / "ocr.test.dat"), True)
LIBLINEAR = Peer("LIBLINEAR", lambda folders: inner("peers", "liblinear", folders.data / "letters.train.dat"))
CRFSUITE_TAGGER = Peer("CRFsuite tagger", lambda folders: inner("peers", "crfsuite_tag", folders.data, folders.scratch))

_CHUNK = "--plugin chain --no-boundary"
_CRF = f"{_CHUNK} --learner crf --l2 2"
_NUMPY_CHAIN = f"--plugin {HERE / 'numpy_chain.py'} -c 100 -e 0.01"
_EXPERIMENT = "--plugin pcfg --max-length 10 -p 2 -o 1 -c 3899 -e 0.01"

WORKLOADS = [
    Workload("crf", "chunk: a CRF, to 0.1%", learning(f"{_CRF} --pairs seen", "chunk.train.dat"), CRFSUITE_LBFGS),
    Workload("chunk", "chunk: an SVM, to ε = 0.1", learning(f"{_CHUNK} -c 1000 -e 0.1", "chunk.train.dat"), PERCEPTRON),
    Workload("numpy", "ocr.test: a chain in plain numpy", learning(_NUMPY_CHAIN, "ocr.test.dat"), DLIB),
    Workload("letters", "letters: fitting to 0.1%", in_process("fit_letters"), LIBLINEAR),
    Workload("tagging", "chunk.test: tagging", in_process("tag"), CRFSUITE_TAGGER),
    Workload("parsing", "GUM: parsing 60 short sentences", in_process("parse"), NLTK),
    Workload("crf-all", "chunk: a CRF with `--pairs all`", learning(f"{_CRF} --pairs all", "chunk.train.dat")),
    Workload("esp", "esp: `ner`, from text to model", learning("--plugin ner", "esp.train.conll")),
    Workload("esp-crf", "esp: `ner --learner crf`", learning("--plugin ner --learner crf", "esp.train.conll")),
    Workload("gum", "GUM: the experiment's `pcfg`", learning(_EXPERIMENT, "gum.train.ptb")),
    Workload("hmm", "ocr: `svm_hmm_learn`", drop_in("svm_hmm_learn -c 100 -e 0.01", "ocr.train.dat")),
    Workload(
        "classes",
        "letters: `svm_multiclass_learn`",
        drop_in("svm_multiclass_learn -c 100000 -e 0.1", "letters.train.dat"),
    ),
    Workload("dense", "fitting a chain of 768 dense features", in_process("fit_dense_chain")),
]
