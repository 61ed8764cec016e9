"""What `review` and `suggest` are worth."""

from typing import Any

import numpy as np

import svmstruct
from svmstruct.api.configuration import Run
from svmstruct.structure.examples import stream_examples

SPOILT, SEEDS = 0.05, range(3)
FIRST_TOKENS, ROUNDS, ALL_TOKENS = 4000, 4, 20_000


def _read(plugin: str, path: str) -> list[Any]:
    run = Run(plugin)
    return list(stream_examples(run.hooks, path, run.resolve({}), None))


def _spoilt(y: Any, names: list[str], random: np.random.Generator) -> Any:
    """Another class, or another type for one of the fields."""
    if isinstance(y, str):
        return str(random.choice([name for name in names if name != y]))
    first = random.choice([token for token, tag in enumerate(y) if tag.startswith("B-")])
    stop = next((token for token in range(first + 1, len(y)) if not y[token].startswith("I-")), len(y))
    other = _spoilt(y[first][2:], names, random)
    return (*y[:first], *(tag[:2] + other for tag in y[first:stop]), *y[stop:])


def _found_by_review(plugin: str, path: str, seed: int) -> float:
    examples, random = _read(plugin, path), np.random.default_rng(seed)
    names = sorted({name for _, y in examples for name in ([y] if isinstance(y, str) else (t[2:] for t in y)) if name})
    spoilt = set(random.choice(len(examples), round(SPOILT * len(examples)), replace=False).tolist())
    examples = [(x, _spoilt(y, names, random) if index in spoilt else y) for index, (x, y) in enumerate(examples)]
    suspects = svmstruct.review(examples, plugin, top=2 * len(spoilt))
    return len(spoilt.intersection(suspect.place.index for suspect in suspects)) / len(spoilt)


def _f1_after_labelling(folder: str, seed: int, suggests: bool) -> float:
    """Both ways begin with the same random sentences."""
    examples = _read("ner", f"{folder}/ncbi.train.conll")
    waiting, labelled = np.random.default_rng(seed).permutation(len(examples)).tolist(), []
    model = None
    for tokens in np.linspace(FIRST_TOKENS, ALL_TOKENS, ROUNDS + 1):
        order = waiting
        if suggests and model is not None:
            chosen = svmstruct.suggest(model, [(examples[index][0], None) for index in waiting], top=500)
            order = [waiting[one.place.index] for one in chosen]
        room = tokens - sum(len(examples[index][1]) for index in labelled)
        labelled += order[: np.searchsorted(np.cumsum([len(examples[index][1]) for index in order]), room, "right")]
        waiting = np.array(waiting)[~np.isin(waiting, labelled)].tolist()
        if suggests or tokens == ALL_TOKENS:
            model = svmstruct.learn([examples[index] for index in labelled], "ner")
    return svmstruct.classify(model, f"{folder}/ncbi.test.conll").metrics["f1"]


def measure(folder: str) -> dict[str, Any]:
    def row(name: str, values: list[float]) -> list[str]:
        return [name, f"{100 * np.mean(values):.1f}", ", ".join(f"{100 * value:.1f}" for value in values)]

    rows = [
        row(f"{name}: spoilt labels found", [_found_by_review(plugin, f"{folder}/{file}", seed) for seed in SEEDS])
        for name, plugin, file in (("refs", "ner", "refs.train.jsonl"), ("trec", "multiclass", "trec.train.tsv"))
    ]
    for name, suggests in (("at random", False), ("by `suggest`", True)):
        rows.append(row(f"ncbi: F1, chosen {name}", [_f1_after_labelling(folder, seed, suggests) for seed in SEEDS]))
    return {"seconds": 0.0, "rows": rows}
