"""From letters to phonemes, where the data does not say which letter gives which.

    svmstruct learn --plugin examples/plugins/pronounce.py examples/plugins/data/sounds.train.txt say.model
    svmstruct classify --plugin examples/plugins/pronounce.py examples/plugins/data/sounds.test.txt say.model

A line holds a word and, if they are known, its phonemes. y has a tuple of up to two phonemes for each letter. Only
their sequence is observed, and Δ is 1 if that is wrong, so the mean loss is the word error rate.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import Parts, hookimpl, lattice
from svmstruct.blocks import Array, Example, read_lines

Sounds = tuple[tuple[str, ...], ...]
NONE = 0  # the number of no phoneme, which also stands before and after a word
REACH = 3
# A letter counts twice, so that training ties phonemes to letters before it turns to their neighbours.
EMPHASIS = 2
# Stretches of letters, counted from the one that speaks.
WINDOWS = [(-1, 0), (1, 2), (-1, 1), (0, 2), (-2, 1), (-1, 2), (0, 3), (-1, 3), (0, 4), (-2, 2)]


def spoken(y: Sounds) -> list[str]:
    return [phoneme for own in y for phoneme in own]


@hookimpl
def read_examples(path: str) -> Iterator[Example]:
    """The phonemes are spread evenly over the letters, as a filler."""
    for _, line in read_lines(path):
        if line.strip() and not line.startswith("#"):
            word, *phonemes = line.split()
            cuts = [len(phonemes) * i // len(word) for i in range(len(word) + 1)]
            yield word, tuple(tuple(phonemes[cuts[i] : cuts[i + 1]]) for i in range(len(word))) if phonemes else None


@hookimpl
def prepare_examples(examples: Sequence[Example]) -> list[Example | None]:
    return [(x, y) if len(spoken(y)) <= 2 * len(x) else None for x, y in examples]


@hookimpl
def hidden() -> str:
    return "unknown"


@hookimpl
def default_c() -> float:
    """Δ is at most 1 for a whole word, which calls for more than the usual C."""
    return 0.3


@hookimpl
def init_state(examples: Sequence[Example]) -> list[str]:
    return ["", *sorted({phoneme for _, y in examples for phoneme in spoken(y)})]


@hookimpl
def loss(y: Sounds, y_hat: Sounds) -> float:
    return spoken(y) != spoken(y_hat)


def slots_of(word: str) -> Iterator[list[str]]:
    """The features of each letter's two slots. The second sees only that letter, or it would take over the next."""
    padded = "^" * REACH + word + "$" * REACH
    shape = re.sub("[^aeiouy^$]", "-", re.sub("[aeiouy]", "a", padded))
    for i, letter in enumerate(word, REACH):
        before, after = (len(re.findall("a+", side)) for side in (shape[:i], shape[i + 1 :]))
        around = [f"{first} {padded[i + first : i + stop]}" for first, stop in WINDOWS]
        further = [shape[i - 2 : i], shape[i + 1 : i + 4], padded[i + 2], padded[i - 2]]
        further += [before, after, (before, after), (after, word[-2:])]  # these count syllables
        yield [letter] * EMPHASIS + around + [f"{letter} {kind} {value}" for kind, value in enumerate(further)]
        yield [f"{letter} second"]


@hookimpl
def parts(state: list[str], x: str) -> dict[str, Parts]:
    """Each letter has two slots for a phoneme, and each pair of neighbouring phonemes a weight."""
    return {"slot": Parts(list(slots_of(x)), state), "pair": Parts(None, len(state) ** 2)}


@hookimpl
def chosen(state: list[str], y: Sounds) -> dict[str, Any]:
    """A silent letter does not use its second slot."""
    slots = [label for own in y for label in [*map(state.index, own), NONE, -1][:2]]
    numbers = np.array([NONE, *map(state.index, spoken(y)), NONE])
    return {"slot": slots, "pair": numbers[:-1] * len(state) + numbers[1:]}


@hookimpl
def from_chosen(state: list[str], chosen: dict[str, Array]) -> Sounds:
    return tuple(tuple(state[label] for label in own if label > NONE) for own in chosen["slot"].reshape(-1, 2))


@lattice
def sounds(g: Any, slots: int, phonemes: int, gold: Array) -> int:
    """In state s < m the output so far is `gold[:s + 1]`. In state m + p it has gone astray, and ends in p."""
    m = len(gold)
    node, goal = g.nodes(slots + 1, m + phonemes), g.nodes(1)[0]
    slot, pair = g.kind("slot", slots, phonemes), g.kind("pair", phonemes, phonemes)
    g.start(node[0, 0])
    for t in range(slots + 1):
        for s in range(m + phonemes):
            here, last = node[t, s], gold[s] if s < m else s - m
            if t == slots:
                g.arc(goal, here, pair[last, NONE], g.cost(s < m - 1))
                continue
            g.arc(node[t + 2 - t % 2, s], here, slot[t, NONE])
            right = gold[s + 1] if s + 1 < m else NONE
            for p in range(1, phonemes):
                after = node[t + 1, s + 1 if p == right else m + p]
                g.arc(after, here, slot[t, p], pair[last, p], g.cost(s < m and p != right))
    return goal


@hookimpl
def arcs(state: list[str], x: str, y: Sounds | None) -> Any:
    return sounds(2 * len(x), len(state), [NONE, *map(state.index, spoken(y or ()))])


@hookimpl
def write_predictions(xs: Sequence[str], predictions: Sequence[Sounds]) -> list[str]:
    return [" ".join([x, *spoken(y)]) + "\n" for x, y in zip(xs, predictions, strict=True)]
