"""Between w and a sentence: the scores of its rules, tags and spans, and the Ψ of its trees."""

from typing import Any, NamedTuple

import numpy as np

from svmstruct.blocks import Array, Rows, add_counts, add_scores, borrowing_kernel, emit_pairs, kernel, pair_position
from svmstruct_pcfg.searches.inputs import NONE, GrammarTables, Scores, span_count, span_row


class Layout(NamedTuple):
    """w has the rules, then the pair table `words` [terminal, tag], then the pair table `spans` [feature, label]."""

    grammar: GrammarTables
    rules: int
    is_lexical: bool
    words: Any
    has_spans: bool
    spans: Any


class Sentences(NamedTuple):
    """Sentence i has `inputs[starts[i]:starts[i + 1]]`, and likewise its spans and its gold parts."""

    starts: Array
    inputs: Array  # [token]: a terminal if the model is lexical, and otherwise a tag; negative if it is unknown
    span_starts: Array
    spans: Rows  # the features of each span
    gold_starts: Array
    gold: Array


@kernel
def score_sentence(layout: Layout, w: Array, data: Sentences, index: int) -> Scores:
    grammar, inputs = layout.grammar, data.inputs[data.starts[index] : data.starts[index + 1]]
    offset, _, pair_starts, pair_tags = layout.words
    tags = np.full((len(inputs), grammar.tags), -np.inf)
    for token, given in enumerate(inputs):
        if layout.is_lexical and given >= 0:
            for pair in range(pair_starts[given], pair_starts[given + 1]):
                tags[token, pair_tags[pair]] = w[offset + pair]
        elif layout.is_lexical:  # an unknown word may have any tag
            for tag in range(grammar.tags):
                tags[token, tag] = 0.0
        elif given >= 0:
            tags[token, given] = 0.0
    spans = np.zeros((span_count(len(inputs)), grammar.phrases - grammar.tags))
    if layout.has_spans:
        add_scores(layout.spans, w, data.spans, data.span_starts[index], spans)
    return Scores(w[: layout.rules], tags, spans)


@borrowing_kernel
def add_tags_and_spans(layout: Layout, data: Sentences, index: int, counts: Scores, gradient: Array) -> None:
    """The transpose of `score_sentence`: add the features of the counted tags and spans to `gradient`."""
    if layout.is_lexical:
        offset, _, pair_starts, pair_tags = layout.words
        for token in range(len(counts.tags) - 1, -1, -1):
            terminal = data.inputs[data.starts[index] + token]
            if terminal >= 0:
                for pair in range(pair_starts[terminal], pair_starts[terminal + 1]):
                    gradient[offset + pair] += counts.tags[token, pair_tags[pair]]
    if layout.has_spans:
        add_counts(layout.spans, gradient, data.spans, data.span_starts[index], counts.spans)


@borrowing_kernel
def write_psi(
    layout: Layout, data: Sentences, index: int, parts: Array, sign: float, out: tuple[Array, Array], at: int
) -> int:
    """Write sign · Ψ of a tree's parts to the (positions, values) in `out`, from `at`. Returns the end."""
    grammar = layout.grammar
    positions, values = out
    for part in parts:
        symbol, position = part["symbol"], part["rule"]
        if layout.is_lexical and 0 <= symbol < grammar.tags:
            terminal = data.inputs[data.starts[index] + part["start"]]
            if terminal >= 0:
                position = pair_position(layout.words, terminal, symbol)
        if position != NONE:
            positions[at], values[at] = position, sign
            at += 1
        if layout.has_spans and grammar.tags <= symbol < grammar.phrases:
            row = data.span_starts[index] + span_row(part["start"], part["end"])
            at = emit_pairs(layout.spans, data.spans, row, symbol - grammar.tags, sign, out, at)
    return at


@borrowing_kernel
def tree_score(layout: Layout, w: Array, data: Sentences, index: int, parts: Array, room: tuple[Array, Array]) -> float:
    """w · Ψ of a tree. `room` has positions and values for the Ψ of one part."""
    positions, values = room
    total = 0.0
    for number in range(len(parts)):
        for entry in range(write_psi(layout, data, index, parts[number : number + 1], 1.0, room, 0)):
            total += w[positions[entry]] * values[entry]
    return total
