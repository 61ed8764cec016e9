"""A random data set for each bundled structure, both as pairs from Python and as the text of a file."""

import json
from typing import NamedTuple

import numpy as np

NAMES = {"PER": ["Ada", "Bruno", "Cleo Marsh"], "LOC": ["Porto", "New Delhi", "Ghent"]}
FILLERS = ["met", "in", "left", "for", "and", "saw", "Then"]


class DataSet(NamedTuple):
    plugin: str
    examples: list
    suffix: str
    text_of: object

    def write(self, path, examples):
        path = path.with_suffix(self.suffix)
        path.write_text("".join(self.text_of(number, x, y) for number, (x, y) in enumerate(examples, 1)))
        return path


def _line(label, row, qid=None):
    fields = [str(label), *([] if qid is None else [f"qid:{qid}"])]
    return " ".join([*fields, *(f"{column}:{value!r}" for column, value in enumerate(row.tolist()))]) + "\n"


def _lines(number, x, y):
    return "".join(_line(label, row, number) for label, row in zip(y, x, strict=True))


class Measurements:
    """Labels that are linear in some hidden values, which the data holds in the given units."""

    def __init__(self, seed, scales=1.0, offsets=0.0, width=5):
        self._random, self._scales, self._offsets = np.random.default_rng(seed), scales, offsets
        self._weights, self._biases = self._random.normal(size=(width, 3)), np.array([1.0, 0.0, -1.0])

    def rows(self, count):
        """The measured rows, and their noisy scores for three labels."""
        hidden = self._random.normal(size=(count, len(self._weights)))
        scores = hidden @ self._weights + self._biases + self._random.normal(0, 0.3, (count, 3))
        return hidden * self._scales + self._offsets, scores

    def multiclass(self, size):
        x, scores = self.rows(size)
        examples = list(zip(x, scores.argmax(axis=1).tolist(), strict=True))
        return DataSet("multiclass", examples, ".dat", lambda _, x, y: _line(y, x))

    def taxonomy(self, size):
        classes = self.multiclass(size)
        return classes._replace(
            plugin="taxonomy", examples=[(x, ["a:x", "a:y", "b:z"][y]) for x, y in classes.examples]
        )

    def multilabel(self, size):
        x, scores = self.rows(size)
        examples = list(zip(x, (scores > 0.5).astype(int), strict=True))
        return DataSet("multilabel", examples, ".dat", lambda _, x, y: _line(",".join(map(str, np.flatnonzero(y))), x))

    def chain(self, size):
        examples = [(x, scores.argmax(axis=1).tolist()) for x, scores in map(self.rows, [4] * (size // 4))]
        return DataSet("chain", examples, ".dat", _lines)

    def ranking(self, size):
        examples = [(x, np.digitize(scores[:, 0], [0, 2])) for x, scores in map(self.rows, [8] * (size // 8))]
        return DataSet("ranking", examples, ".dat", _lines)

    def graph(self, size):
        """Where an edge's first value is high, its second node takes the label of its first."""
        edges, examples = np.array([[0, 1], [1, 2], [1, 3]]), []
        for nodes, scores in map(self.rows, [4] * (size // 4)):
            labels, (of_edges, edge_scores) = scores.argmax(axis=1), self.rows(3)
            for (first, second), score in zip(edges, edge_scores[:, 0], strict=True):
                labels[second] = labels[first] if score > 2 else labels[second]
            examples.append(((nodes, edges, of_edges), labels.tolist()))

        def text_of(_, x, y):
            fields = dict(zip(["nodes", "edges", "edge_features"], [part.tolist() for part in x], strict=True))
            return json.dumps(fields | {"labels": y}) + "\n"

        return DataSet("graph", examples, ".jsonl", text_of)


def _sentence(random):
    """A text, and its spans."""
    text, spans = "", []
    for _ in range(random.integers(1, 4)):
        kind = str(random.choice(list(NAMES)))
        name = str(random.choice(NAMES[kind if random.random() < 0.8 else "PER"]))
        text += f"{random.choice(FILLERS)} "
        spans.append((len(text), len(text) + len(name), kind))
        text += name + str(random.choice([" ", ". ", ", "]))
    return text.strip(), spans


def ner(seed, size):
    random = np.random.default_rng(seed)
    examples = [_sentence(random) for _ in range(size)]
    return DataSet("ner", examples, ".jsonl", lambda _, x, y: json.dumps({"text": x, "label": y}) + "\n")


def tagger(seed, size):
    random = np.random.default_rng(seed)
    sentences = [random.choice(FILLERS, random.integers(1, 6)).tolist() for _ in range(size)]
    examples = [(words, [f"T{(len(word) + (random.random() < 0.2)) % 3}" for word in words]) for words in sentences]
    return DataSet("tagger", examples, ".conll", lambda _, x, y: "".join(map("{}\t{}\n".format, x, y)) + "\n")


def trees(plugin, seed, size):
    random, examples = np.random.default_rng(seed), []
    for _ in range(size):
        first, second, third = random.choice(["owls", "moths", "lamps"], 3).tolist()
        words = [(first, "N"), ("see", "V"), (second, "N"), ("near", "P"), (third, "N")]
        a, see, b, near, c = (f"({tag} {word})" for word, tag in words)
        inside, beside = f"(NP (NP {b}) (PP {near} (NP {c})))", f"(NP {b}) (PP {near} (NP {c}))"
        rest = inside if (third == "lamps") != (random.random() < 0.2) else beside
        examples.append((words, f"(ROOT (S (NP {a}) (VP {see} {rest})))"))
    return DataSet(plugin, examples, ".trees", lambda _, x, y: y + "\n")


def of_plugin(plugin, seed, size):
    if plugin in ("pcfg", "parser"):
        return trees(plugin, seed, size)
    if plugin in ("ner", "tagger"):
        return globals()[plugin](seed, size)
    return getattr(Measurements(seed, scales=[1, 50, 0.1, 1, 3], offsets=[0, 900, 0, -4, 0]), plugin)(size)
