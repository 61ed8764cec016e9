"""Graphs, sets of labels, rankings and hidden variables, with default options unless others are shown."""

import random
import time
from pathlib import Path
from typing import Any

import numpy as np

from measure import HERE, inner, svmstruct
from workloads import Folders


def label_grid(side: str) -> dict[str, Any]:
    """Prediction alone, on a noisy chequerboard of three labels."""
    import svmstruct

    generator = np.random.default_rng(0)

    def image(size: int) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.indices((size, size)) // 10
        labels = (rows + columns) % 3
        return np.eye(3)[labels] + 0.8 * generator.normal(size=(size, size, 3)), labels

    model = svmstruct.learn([image(30) for _ in range(5)], "graph")
    model.predict_one(image(100)[0])
    x, y = image(int(side))
    began = time.perf_counter()
    found = model.predict_one(x)
    return {"seconds": time.perf_counter() - began, "accuracy": float((found == y).mean())}


def _write_svmlight(path: Path, labels: Any, matrix: np.ndarray) -> None:
    with path.open("w") as file:
        for label, row in zip(labels, matrix.tolist(), strict=True):
            file.write(f"{label} {' '.join(f'{number}:{value:.5g}' for number, value in enumerate(row, 1))}\n")


def _write_query(folder: Path) -> None:
    """100,000 documents with 50 features and five grades."""
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(110_000, 50))
    grades = np.digitize(matrix @ generator.normal(size=50) / 7 + generator.normal(size=110_000), [0, 1, 2, 3])
    labels = [f"{grade} qid:1" for grade in grades]
    _write_svmlight(folder / "query.train", labels[:100_000], matrix[:100_000])
    _write_svmlight(folder / "query.test", labels[100_000:], matrix[100_000:])


def _write_digits(folder: Path) -> None:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    pixels, digits = load_digits(return_X_y=True)
    train, test, train_labels, test_labels = train_test_split(pixels / 16, digits % 2, test_size=0.5, random_state=0)
    _write_svmlight(folder / "digits.train", train_labels, train)
    _write_svmlight(folder / "digits.test", test_labels, test)


def _hide_half(source: Path, path: Path, tag: str) -> None:
    generator = random.Random(0)
    lines = source.read_text("utf-8").splitlines()
    hidden = (line if not line or generator.random() < 0.5 else f"{line.rpartition(' ')[0]} {tag}" for line in lines)
    path.write_text("\n".join(hidden) + "\n", "utf-8")


def _halves(folder: Path, name: str) -> list[Path]:
    return [folder / name.format(part) for part in ("train", "test")]


def other_structures(folders: Folders) -> str:
    data, scratch = folders
    _write_query(scratch), _write_digits(scratch)
    _hide_half(data / "esp.train.conll", scratch / "unknown", "?")
    _hide_half(data / "esp.train.conll", scratch / "outside", "O")
    subclasses = HERE.parent / "examples/plugins/subclasses.py"
    # The title, the plugin with its flags, the files to train and to test on, and the metric.
    esp_test = data / "esp.test.conll"
    tasks = [
        ("snakes", ["graph"], *_halves(data, "snakes.{}.jsonl"), "accuracy"),
        ("scene", ["multilabel"], *_halves(data, "scene.{}.dat"), "hamming"),
        ("scene, `--no-standardize`", ["multilabel", "--no-standardize"], *_halves(data, "scene.{}.dat"), "hamming"),
        ("enron", ["multilabel"], *_halves(data, "enron.{}.dat"), "micro_f1"),
        ("mq2008, `-c 10`", ["ranking", "-c", 10], *_halves(data, "mq2008.{}.dat"), "map"),
        ("one generated query of 100,000 documents", ["ranking"], *_halves(scratch, "query.{}"), "swapped"),
        ("odd against even digits, subclasses.py", [subclasses], *_halves(scratch, "digits.{}"), "accuracy"),
        ("esp, half the tags unknown", ["ner", "--unknown-tag", "?"], scratch / "unknown", esp_test, "f1"),
        ("esp, those set to O", ["ner", "--scheme", "iob2", "--repair-tags"], scratch / "outside", esp_test, "f1"),
    ]
    model = scratch / "model"
    lines = ["| Task | Training | The optimum lies in | Test |", "|---|--:|---|---|"]
    for title, (plugin, *flags), train, test, metric in tasks:
        # The first run may compile.
        _, run = (svmstruct("learn", "--json", "--plugin", plugin, *flags, train, model) for _ in range(2))
        score = svmstruct("classify", "--json", "--plugin", plugin, test, model).result["metrics"][metric]
        bounds = f"{run.result['dual']:.5g} to {run.result['primal']:.5g}"
        bounds += "" if run.result["certified"] else ", not certified"
        lines.append(f"| {title} | {run.seconds:.1f} s | {bounds} | {metric} {score:.4f} |")
    lines += ["", "| Labelling a generated grid | Time | Memory of the process | Accuracy |", "|---|--:|--:|--:|"]
    for side in (250, 500, 1000):
        run = inner("structures", "label_grid", side)
        lines.append(
            f"| {side} × {side} | {run.seconds:.2f} s | {run.megabytes:.0f} MB | {run.result['accuracy']:.3f} |"
        )
    return "\n".join(lines)
