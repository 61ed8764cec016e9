"""A semi-Markov tagger, which scores each entity as a whole. It reads, writes and scores what `ner` does.

    svmstruct learn --plugin examples/plugins/segments.py examples/data/namen.train.conll segments.model
    svmstruct classify --plugin examples/plugins/segments.py examples/data/namen.test.conll segments.model

A sentence is cut into entities and single tokens outside them. The parts are the tokens, each with its place in an
entity; the segments [start, length − 1] with their type; and the steps from the type of one piece to that of the next.
"""

from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from svmstruct import Option, Options, Parts, hookimpl, lattice
from svmstruct.blocks import Array, Example, SparseRows
from svmstruct_chain import Answer
from svmstruct_ner import Ner
from svmstruct_words import Sentence, Span

LONGEST = 10
FIRST, INSIDE, LAST, ALONE = range(4)  # a token's label is 4 · type + its place, and the last label is outside
State = SimpleNamespace

ner = Ner()
convert_examples, scorer, read_predictions = ner.convert_examples, ner.scorer, ner.read_predictions


@hookimpl
def add_options() -> list[Option]:
    return [*ner.input_options(), Option("loss", str, "hamming", "Δ: the wrong tokens, or 1 − F1", ("hamming", "f1"))]


@hookimpl
def read_examples(path: str, options: Options, state: State | None) -> Iterator[Example]:
    return ner.read(path, options.replace(pin=False), state)


@hookimpl
def init_state(examples: Sequence[Example], options: Options) -> State:
    tags = ner.fit_tags([y for _, y in examples], options)
    observer, _ = ner.fit_observer(examples, tags, options.replace(order=0))  # no features of steps
    return State(tags=tags, observer=observer, loss=options.loss)


@hookimpl
def save_state(state: State) -> dict[str, Any]:
    return {"tags": state.tags.save(), "observer": state.observer.save()}


@hookimpl
def load_state(saved: dict[str, Any], options: Options) -> State:
    tags = ner.load_tags(saved["tags"])
    return State(tags=tags, observer=ner.load_observer(saved["observer"], tags, options), loss=options.loss)


@hookimpl
def parts(state: State, x: Sentence) -> dict[str, Parts]:
    """A segment's feature is its length, with which of its words are capitalised."""
    types, capitals = len(state.tags.types), np.array([word[:1].isupper() for word in x.words] + [False] * LONGEST)
    bits = 2 ** np.arange(LONGEST)
    shapes = (capitals[np.arange(len(x))[:, None] + np.arange(LONGEST)] * bits).cumsum(axis=1) + 2 * bits
    return {
        "token": Parts(state.observer.observe([x]).features, 4 * types + 1),
        "segment": Parts(SparseRows(np.arange(shapes.size + 1), shapes.ravel().astype(np.uint32)), types, cost=0),
        "step": Parts(None, (types + 1) ** 2),
    }


@hookimpl
def chosen(state: State, y: Sequence[str]) -> dict[str, Array]:
    """An entity that is too long counts as several, and one of an unknown type as none."""
    outside = len(state.tags.types)
    tokens, segments = np.full(len(y), 4 * outside), np.full((len(y), LONGEST), -1)
    for name, first, stop in state.tags.scheme.spans(y):
        for start in range(first, stop, LONGEST) if name in state.tags.types else ():
            kind, end = state.tags.types.index(name), min(start + LONGEST, stop) - 1
            segments[start, end - start], tokens[start:end] = kind, 4 * kind + INSIDE
            tokens[[start, end]] = 4 * kind + np.array([FIRST, LAST] if start < end else ALONE)
    pieces = np.concatenate([[outside], tokens[(tokens % 4 == FIRST) | (tokens % 4 == ALONE)] // 4, [outside]])
    return {"token": tokens, "segment": segments.ravel(), "step": pieces[:-1] * (outside + 1) + pieces[1:]}


@hookimpl
def from_chosen(state: State, x: Sentence, chosen: dict[str, Array]) -> tuple[str, ...]:
    table = chosen["segment"].reshape(len(x), LONGEST)
    spans = [Span(state.tags.types[table[s, k]], s, s + k + 1) for s, k in np.argwhere(table >= 0).tolist()]
    return tuple(state.tags.scheme.write(spans, len(x)))


@lattice
def pieces(g: Any, n: int, types: int) -> int:
    """A piece of type t is `ready[i, t]` to begin at token i, or `done[i, t]` before it. The last type is outside."""
    ready, done, going = g.nodes(n + 1, types + 1), g.nodes(n + 1, types + 1), g.nodes(n, types, LONGEST)
    token, segment = g.kind("token", n, 4 * types + 1), g.kind("segment", n, LONGEST, types)
    step = g.kind("step", types + 1, types + 1)
    g.start(done[0, types])
    for i in range(n + 1):
        for before in range(types + 1):
            for t in range(types + 1):
                g.arc(ready[i, t], done[i, before], step[before, t])
        if i == n:
            break
        g.arc(done[i + 1, types], ready[i, types], token[i, 4 * types])
        for t in range(types):
            g.arc(done[i + 1, t], ready[i, t], token[i, 4 * t + ALONE], segment[i, 0, t])
            g.arc(going[i, t, 0], ready[i, t], token[i, 4 * t + FIRST])
            for k in range(1, min(i + 1, LONGEST)):  # the entity began k tokens ago
                g.arc(going[i, t, k], going[i - 1, t, k - 1], token[i, 4 * t + INSIDE])
                g.arc(done[i + 1, t], going[i - 1, t, k - 1], token[i, 4 * t + LAST], segment[i - k, k, t])
    return ready[n, types]


@hookimpl
def arcs(state: State, x: Sentence) -> Any:
    return pieces(len(x), len(state.tags.types))


@hookimpl
def counted_loss(state: State) -> tuple[str, Any] | None:
    def one_less_f1(right: Array, wrong: Array, missed: Array) -> Array:
        return (wrong + missed) / (2 * right + wrong + missed)

    return ("segment", one_less_f1) if state.loss == "f1" else None


@hookimpl
def write_predictions(state: State, xs: Any, predictions: Any, first: int, options: Options) -> Iterator[str]:
    for number, (x, tags) in enumerate(zip(xs, predictions, strict=True), first):
        yield ner.render(state, x, Answer(number, tags), options)
