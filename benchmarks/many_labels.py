"""Many labels, many classes and many tags."""

from pathlib import Path

import numpy as np

from measure import inner, svmstruct, table
from workloads import Folders


def write_label_sets(path: Path, examples: int = 50_000, labels: int = 5000, features: int = 100_000) -> None:
    """Three labels for each example, with 5 of the 20 features of each, among 30 Zipfian ones."""
    random = np.random.default_rng(0)
    typical = random.permutation(features).reshape(labels, -1)
    with path.open("w") as file:
        for number in range(examples):
            own = np.unique([number % labels, *(random.zipf(1.2, 2) % labels)])
            cues = typical[own[:, None], random.integers(typical.shape[1], size=(len(own), 5))]
            used = np.unique([*cues.ravel(), *(random.zipf(1.1, 30) % features)]) + 1
            file.write(",".join(map(str, own)) + "".join(f" {feature}:1" for feature in used) + "\n")


def _words(random: np.random.Generator, label: int, count: int) -> list[str]:
    """Half of them belong to the label."""
    return [f"c{label}x{random.integers(4)}" if random.random() < 0.5 else f"w{random.zipf(1.3)}" for _ in range(count)]


def write_classes(path: Path, examples: int = 6000, classes: int = 1000) -> None:
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=examples).tolist()
    path.write_text("".join(f"L{label}\t{' '.join(_words(random, label, 9))}\n" for label in labels))


def write_tags(path: Path, sentences: int = 1000, tags: int = 1000) -> None:
    """Each tag is followed by one of ten others."""
    random = np.random.default_rng(0)
    following = random.integers(tags, size=(tags, 10))
    with path.open("w") as file:
        for _ in range(sentences):
            tag = int(random.integers(tags))
            for _ in range(15):
                tag = int(following[tag, random.integers(10)])
                file.write(f"{_words(random, tag, 1)[0]} T{tag}\n")
            file.write("\n")


def many_labels(folders: Folders) -> str:
    cooking, generated, model = folders.data / "cooking.train.txt", folders.scratch / "generated", folders.scratch / "m"
    rows = []

    def learn(name: str, plugin: str, data: Path, peer: float | None = None) -> None:
        run = svmstruct("learn", "--json", "--plugin", plugin, data, model)
        ratio = "" if peer is None else f", {run.seconds / peer:.2f} of LinearSVC's {peer:.1f} s"
        proof = "certified" if run.result["certified"] else "not certified"
        rows.append(
            [name, f"{run.seconds:.1f} s{ratio}", f"{run.megabytes:,.0f} MB", f"{run.result['iterations']}, {proof}"]
        )

    peer = inner("peers", "one_against_rest", cooking).seconds
    learn("cooking: 12,404 questions with 735 labels", "multilabel", cooking, peer)
    for name, plugin, write in (
        ("50,000 generated vectors of 100,000 features, 5,000 labels", "multilabel", write_label_sets),
        ("6,000 generated texts, 1,000 classes", "multiclass", write_classes),
        ("15,000 generated tokens, 1,000 tags", "tagger", write_tags),
    ):
        write(generated)
        learn(name, plugin, generated)
    return table("Data;Time;Memory;Passes", rows)
