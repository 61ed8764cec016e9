"""The third stage, which labels the arcs of a finished tree.

The dependents of one head are a sequence for a tagger, so that it can learn that a verb has one subject.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct_dependencies import templates
from svmstruct_dependencies.parses import BLANK, Parse
from svmstruct_tagger import InnerTagger
from svmstruct_words import Sentence

_MARKERS = ("ADP", "SCONJ", "CCONJ", "PART")
_FAR = 5
_COLUMNS = (
    *("tag", "fine", "side", "distance", "rank"),  # `rank` counts the siblings with this tag so far
    *("last", "next", "lastword"),  # the word's neighbours in the sentence
    *("marker", "article", "first", "final", "below"),  # its own dependents: two words, two tags, and all tags
    *("h.word", "h.tag", "h.fine", "h.below", "h.marker", "above"),  # its head, and the tag of that word's head
)


def _for_the_tagger(item: str) -> str:
    name, _, offset = item.partition("[")
    return f"column{_COLUMNS.index(name) + 2}[{offset or '0]'}" if name in _COLUMNS else item


def _families(sentence: Sentence, heads: Sequence[int]) -> Iterator[tuple[list[int], Sentence]]:
    """For each word that has dependents: their places, and they themselves with their `_COLUMNS`."""
    words, (tags, fine) = [word.lower() for word in sentence.words], sentence.columns
    dependents: list[list[int]] = [[] for _ in heads]
    for place, head in enumerate(heads):
        if head:
            dependents[head - 1].append(place)

    def first_word_with(wanted: Sequence[str], places: Sequence[int]) -> str:
        return next((words[place] for place in places if tags[place] in wanted), "")

    markers = [first_word_with(_MARKERS, own) for own in dependents]
    below = [" ".join(sorted({tags[place] for place in own})) for own in dependents]
    tag_at, word_at = [*tags, ""], [*words, ""]  # with nothing at −1 and after the end
    for head, own in enumerate(dependents):
        rows, ranks = [], Counter[str]()
        of_head = words[head], tags[head], fine[head], below[head], markers[head], tag_at[heads[head] - 1]
        for place in own:
            side, children = "<" if place < head else ">", dependents[place]
            ranks[tags[place]] += 1
            of_word = tags[place], fine[place], side, f"{side}{min(abs(place - head), _FAR)}", str(ranks[tags[place]])
            of_neighbours = tag_at[place - 1], tag_at[place + 1], word_at[place - 1]
            ends = (tags[children[0]], tags[children[-1]]) if children else ("", "")
            of_children = markers[place], first_word_with(["DET"], children), *ends, below[place]
            rows.append((*of_word, *of_neighbours, *of_children, *of_head))
        if own:
            columns = list(zip(*rows, strict=True))
            yield (
                own,
                Sentence(
                    [sentence.words[place] for place in own], columns, _vectors(sentence, own, head), cut_by="default"
                ),
            )


def _vectors(sentence: Sentence, places: list[int], head: int) -> Any:
    vectors = sentence.extra
    return np.hstack([vectors[places], vectors[[head] * len(places)]]) if isinstance(vectors, np.ndarray) else None


def fit_labeller(sentences: Sequence[Sentence], parses: Sequence[Parse], **options: Any) -> InnerTagger:
    """It never learns `root`, which is only for the word without a head."""
    families, labels = [], []
    for sentence, parse in zip(sentences, parses, strict=True):
        own = ["dep" if label in (BLANK, "root") else label for label in parse.labels]
        for places, family in _families(sentence, parse.heads):
            families.append(family)
            labels.append(tuple(own[place] for place in places))
    if not families:
        return InnerTagger("dep")
    listed = [" ".join(map(_for_the_tagger, template.split())) for template in templates.LABELS]
    return InnerTagger.fit(families, labels, templates=listed, pairs=None, **options)


def labels_of(labeller: InnerTagger, sentence: Sentence, heads: Sequence[int]) -> tuple[str, ...]:
    labels, families = ["root"] * len(heads), list(_families(sentence, heads))
    for (places, _), found in zip(families, labeller.tag([family for _, family in families]), strict=True):
        for place, label in zip(places, found, strict=True):
            labels[place] = label
    return tuple(labels)
