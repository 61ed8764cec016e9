"""Our side of the comparisons that time a stretch of code. Each function warms up, then times the work alone."""

import time
from collections.abc import Callable
from typing import Any

import svmstruct
from inputs import sentences_to_parse, short_trees


def timed(work: Callable[[], Any]) -> dict[str, Any]:
    work()
    began = time.perf_counter()
    work()
    return {"seconds": time.perf_counter() - began}


def parse(folder: str, jobs: str) -> dict[str, Any]:
    model = svmstruct.learn([(tree, tree) for tree in short_trees(folder, "train")], "pcfg", learner="mle", jobs=jobs)
    sentences = [tree.sentence for tree in sentences_to_parse(folder)]
    return timed(lambda: model.predict(sentences))
