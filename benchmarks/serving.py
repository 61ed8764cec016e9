"""Serving without numba: `python serving.py MODEL [TEST]`."""

import sys
import time


def serve(path: str, test: str | None = None) -> None:
    sys.modules.update(numba=None, llvmlite=None, scipy=None, cvxpy=None)  # which makes importing them fail
    import svmstruct
    from svmstruct_ner import entities

    model = svmstruct.load(path)
    entities(model, "Mutations in this gene cause breast cancer.")
    if test is not None:
        with open(test, encoding="utf-8") as file:
            blocks = file.read().strip().split("\n\n")
        sentences, began = [[line.split()[0] for line in block.splitlines()] for block in blocks], time.perf_counter()
        for sentence in sentences:
            entities(model, sentence)
        print(f'{{"latency": {(time.perf_counter() - began) / len(sentences)}}}')


if __name__ == "__main__":
    serve(*sys.argv[1:])
