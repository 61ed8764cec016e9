"""Measurements of svmstruct against itself: start-up, serving, growth with the data, and recurrences."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from dependencies import dependency_parser
from lattices import lattice_examples, lattice_searches, torch_crf
from many_labels import many_labels
from measure import HERE, command, inner, svmstruct, table
from parallel import copies, passes_in_shards, workers
from parts import plugins_of_parts
from structures import other_structures
from workloads import Folders, learning

CHUNK = "--plugin chain --no-boundary -e 0.1"


def startup(folders: Folders) -> str:
    examples, model = HERE.parent / "examples/data", folders.scratch / "model"
    cache = {"NUMBA_CACHE_DIR": str(folders.scratch / "cache")}
    runs = [("ner", "orders.train.jsonl"), ("ner", "orders.train.jsonl"), ("chain", "weather.train.dat")]
    first, later, second = (
        svmstruct("learn", "--plugin", name, examples / data, model, environment=cache) for name, data in runs
    )
    learning("--plugin ner", "esp.train.conll")(folders, 2)
    sentence = folders.scratch / "sentence"
    sentence.write_text((folders.data / "esp.test.conll").read_text("utf-8").split("\n\n")[2], "utf-8")
    empty_caches = [{"NUMBA_CACHE_DIR": str(folders.scratch / f"empty{number}")} for number in range(3)]
    cold = [svmstruct("classify", sentence, folders.scratch / "model", environment=one).seconds for one in empty_caches]
    served = inner("ours", "serve", folders.scratch / "model", folders.data / "esp.test.conll")
    rows = [
        ["`svmstruct --help`", f"{min(svmstruct('--help').seconds for _ in range(3)):.2f} s"],
        [
            "The README's `learn`, from source with an empty cache; again",
            f"{first.seconds:.1f} s; {later.seconds:.1f} s",
        ],
        ["Then the first `learn --plugin chain`", f"{second.seconds:.1f} s"],
        ["`classify` of one sentence by the esp NER model, with an empty cache", f"{np.median(cold):.1f} s"],
        ["Loading the esp NER model, up to its first answer", f"{served.seconds:.2f} s, {served.megabytes:.0f} MB"],
        [
            f"One sentence per call (median, {served.result['words']:.0f} words)",
            f"{1000 * served.result['latency']:.2f} ms",
        ],
    ]
    return table("Step;Cost", rows)


def small_models(folders: Folders) -> str:
    train, dev, test = (folders.data / f"ncbi.{part}.conll" for part in ("train", "dev", "test"))
    models = {"as trained": folders.scratch / "model", "after `shrink`": folders.scratch / "small"}
    svmstruct("learn", "--plugin", "ner", train, models["as trained"])
    svmstruct("shrink", "--dev", dev, *models.values())
    rows = []
    for name, model in models.items():
        f1 = svmstruct("classify", "--json", test, model).result["metrics"]["f1"]
        first = min(
            (command(sys.executable, HERE / "serving.py", model) for _ in range(3)), key=lambda run: run.seconds
        )
        latency = command(sys.executable, HERE / "serving.py", model, test).result["latency"]
        size, start = f"{model.stat().st_size / 1e6:.2f} MB", f"{first.seconds:.2f} s, {first.megabytes:.0f} MB"
        rows.append([name, size, f"{100 * f1:.1f}", start, f"{1000 * latency:.1f} ms"])
    return table("The ncbi model;File;F1;A process for the first entities;Each sentence", rows)


def _write_entities(path: Path, tokens: int) -> None:
    """18 types in IOB2, which is 37 tags. Words are Zipfian, so the vocabulary grows with the text."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for _ in range(tokens // 20):
            words, tags = [f"w{rank}" for rank in random.zipf(1.25, 20)], ["O"] * 20
            for start in (random.integers(1, 7), random.integers(11, 17)):
                kind = random.integers(18)
                words[start - 1] = f"cue{kind if random.random() < 0.7 else random.integers(18)}"
                for position in range(start, start + random.integers(1, 4)):
                    words[position] = f"N{random.zipf(1.3)}x{kind}"
                    tags[position] = f"{'I' if position > start else 'B'}-T{kind}"
            file.write("".join(f"{word} {tag}\n" for word, tag in zip(words, tags, strict=True)) + "\n")


def _write_copies(source: Path, path: Path, copies: int) -> None:
    """Each copy gets its own qids and feature numbers, by digits appended to them."""
    text = source.read_text()
    with path.open("w") as file:
        for copy in range(copies):
            own = re.sub(r"qid:\d+", rf"\g<0>0{copy}", text)
            file.write(own.replace(":1 ", f"{copy}:1 ").replace(":1\n", f"{copy}:1\n"))


def growth(folders: Folders) -> str:
    generated, rows = Folders(folders.scratch, folders.scratch), []
    for tokens in (500_000, 2_000_000):
        _write_entities(folders.scratch / "entities", tokens)
        rows.append((f"NER, {tokens:,} generated tokens, 37 tags", learning("--plugin ner", "entities")(generated, 2)))
    rows.append(("chunk", learning(f"{CHUNK} -c 1000", "chunk.train.dat")(folders, 2)))
    _write_copies(folders.data / "chunk.train.dat", folders.scratch / "copies", 10)
    rows.append(("ten copies of chunk, same C/n", learning(f"{CHUNK} -c 10000", "copies")(generated, 2)))
    cells = [[name, f"{one.seconds:.1f} s", f"{one.megabytes:.0f} MB", one.result["iterations"]] for name, one in rows]
    return table("Workload;Time;Memory;Passes", cells)


def crfsuite_code(folders: Folders) -> str:
    """The medians of three alternating rounds."""
    packages = "svmstruct.sklearn", "sklearn_crfsuite"
    rounds = [[inner("crfsuite_code", "run", package, folders.data).result for package in packages] for _ in range(3)]
    rows = []
    for name in ("fit", "predict", "predict_marginals", "predict_single", "objective", "f1"):
        ours, theirs = np.median([[result[name] for result in results] for results in rounds], axis=0)
        if name in ("objective", "f1"):
            rows.append([name, f"{ours:.5g}", f"{theirs:.5g}", ""])
        else:
            rows.append([f"`{name}`", f"{ours:.3g} s", f"{theirs:.3g} s", f"**{ours / theirs:.2g}**"])
    return table("Step;svmstruct;sklearn-crfsuite;Ratio", rows)


def recurrences(folders: Folders) -> str:
    rows = inner("recurrences", "measure", folders.data / "chunk.train.dat").result["rows"]
    return table("Recurrence;Compared with;What it buys", rows)


def labelling(folders: Folders) -> str:
    return table("Task;Mean, in percent;Each seed", inner("labelling", "measure", folders.data).result["rows"])


# The files of corpora that prepare.py does not make.
OWN_FILES = {
    "small-models": ["ncbi.train.conll", "ncbi.dev.conll", "ncbi.test.conll"],
    "many-labels": ["cooking.train.txt"],
    "labelling": ["refs.train.jsonl", "trec.train.tsv", "ncbi.train.conll", "ncbi.test.conll"],
}
STUDIES: dict[str, Callable[[Folders], str]] = {
    "startup": startup,
    "small-models": small_models,
    "workers": workers,
    "shards": passes_in_shards,
    "copies": copies,
    "growth": growth,
    "recurrences": recurrences,
    "crfsuite-code": crfsuite_code,
    "structures": other_structures,
    "parts": plugins_of_parts,
    "lattice-searches": lattice_searches,
    "lattice-examples": lattice_examples,
    "torch": torch_crf,
    "dependencies": dependency_parser,
    "many-labels": many_labels,
    "labelling": labelling,
}
