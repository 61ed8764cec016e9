"""Our side of the comparisons that time a stretch of code. Each function warms up, then times the work alone."""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import svmstruct
from inputs import sentences_to_parse, short_trees
from svmstruct_chain import read_sequences


def timed(work: Callable[[], Any]) -> dict[str, Any]:
    work()
    began = time.perf_counter()
    work()
    return {"seconds": time.perf_counter() - began}


def parse(folder: str, jobs: str) -> dict[str, Any]:
    model = svmstruct.learn([(tree, tree) for tree in short_trees(folder, "train")], "pcfg", learner="mle", jobs=jobs)
    sentences = [tree.sentence for tree in sentences_to_parse(folder)]
    return timed(lambda: model.predict(sentences))


def fit_letters(folder: str, jobs: str) -> dict[str, Any]:
    """The optimisation alone, as the summary reports it."""
    model = svmstruct.learn(f"{folder}/letters.train.dat", "multiclass", C=1000, epsilon=0.00065, jobs=jobs)
    return {"seconds": model.summary.seconds}


def fit_dense_chain(folder: str, jobs: str) -> dict[str, Any]:
    """All of `learn` on 100,000 generated tokens: 768 noisy 32-bit features, and 9 tags that tend to repeat."""
    random = np.random.default_rng(0)
    centres = 0.1 * random.standard_normal((9, 768), np.float32)
    examples = []
    for _ in range(5000):
        tags = random.integers(9, size=20)[np.cumsum(random.random(20) < 0.5) % 20]
        examples.append(((centres[tags] + random.standard_normal((20, 768), np.float32)) / 768**0.5, tags.tolist()))
    began = time.perf_counter()
    model = svmstruct.learn(examples, "chain", jobs=jobs)
    return {"seconds": time.perf_counter() - began, "passes": model.summary.iterations}


def tag(folder: str, jobs: str) -> dict[str, Any]:
    model = svmstruct.learn(f"{folder}/chunk.train.dat", "chain", boundary=False, C=1000, max_passes=2, jobs=jobs)
    sentences = [x for x, _ in read_sequences(f"{folder}/chunk.test.dat", ())]
    return timed(lambda: model.predict(sentences))


def serve(path: str, test: str) -> dict[str, Any]:
    """Loading, up to the first answer, and then the median time of one sentence per call."""
    with open(test, encoding="utf-8") as file:
        sentences = [
            [tuple(line.split()[:2]) for line in block.splitlines()] for block in file.read().split("\n\n")[:500]
        ]
    began = time.perf_counter()
    model = svmstruct.load(path)
    model.predict_one(sentences[0])
    loading = time.perf_counter() - began
    latency = statistics.median(timed(functools.partial(model.predict_one, one))["seconds"] for one in sentences)
    return {"seconds": loading, "latency": latency, "words": statistics.median(map(len, sentences))}
