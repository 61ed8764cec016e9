"""Unlabelled dependency parsing as a maximum spanning tree (McDonald et al., HLT/EMNLP 2005), on CoNLL-U.

    P="--plugin examples/plugins/dependencies.py" D=examples/plugins/data
    svmstruct learn $P $D/trees.train.conllu parser.model
    svmstruct classify $P $D/trees.test.conllu parser.model parsed.conllu
    svmstruct evaluate $P $D/trees.test.conllu parsed.conllu

x is a `Sentence`, and y a tuple with the head of each word, 0 for the root. The parser uses the words, tags and
morphology in the file. `uas` is the share of words, punctuation included, that get the right head.
On a real treebank, start from `-c 10` for 800 sentences.
"""

import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from svmstruct import InputError, Scorer, hookimpl
from svmstruct.blocks import Array, read_lines

Heads = tuple[int, ...]
Rows = list[list[str]]
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
BITS = 20
# Each template joins facts about the head (h.), the dependent (d.) and the words between them.
TEMPLATES = [
    *("h.xpos", "h.form", "h.upos d.upos", "h.xpos d.xpos", "h.lemma d.xpos", "h.xpos d.form", "h.lemma d.lemma"),
    *("h.upos h.case d.upos d.case", "h.xpos d.xpos h.next d.last", "h.xpos d.xpos h.last d.next"),
    *("h.upos d.upos h.next d.next", "h.upos d.upos h.last d.last", "h.upos d.xpos h.last", "h.upos d.xpos h.next"),
    *("h.xpos d.upos d.last", "h.xpos d.upos d.next", "h.xpos d.xpos VERB", "h.upos d.xpos PUNCT"),
    *(
        "h.upos d.xpos NOUN",
        "h.upos d.upos ADP",
        "h.upos d.upos CCONJ",
        "h.xpos d.upos AUX",
        "h.upos d.upos VERB PUNCT",
    ),
]


class Sentence(NamedTuple):
    rows: Rows  # every line, comments too, to write back
    features: Array  # features[head, dependent]: that arc's positions in w, worked out once for all passes


def is_word(row: list[str]) -> bool:
    """False for comments, multiword tokens (3-4) and empty nodes (3.1)."""
    return row[ID].isdecimal()


def read_conllu(path: str) -> Iterator[tuple[Rows, Heads | None]]:
    for blank, block in groupby(read_lines(path), lambda entry: not entry[1].strip()):
        if blank:
            continue
        lines = [(number, line.split("\t")) for number, line in block]
        for number, row in lines:
            if len(row) != 10 and not row[ID].startswith("#"):
                raise InputError(f"expected 10 columns with tabs between them, not {len(row)}", path, number)
        words = [(number, row) for number, row in lines if is_word(row)]
        labelled = any(row[HEAD] != "_" for _, row in words)
        for position, (number, row) in enumerate(words, 1):
            if int(row[ID]) != position:
                raise InputError(f"expected word {position}, not {row[ID]}", path, number)
            if labelled and not (row[HEAD].isdecimal() and int(row[HEAD]) <= len(words)):
                raise InputError(f"the head must be from 0 to {len(words)}, not {row[HEAD]!r}", path, number)
        heads = tuple(int(row[HEAD]) for _, row in words) if labelled else None
        if heads and (heads.count(0) != 1 or find_cycle([0, *heads])):
            raise InputError("the heads do not form a tree with one root", path, words[0][0])
        if words:
            yield [row for _, row in lines], heads


def arc_features(rows: Rows) -> Array:
    words = [["<root>"] * 10, *filter(is_word, rows)]
    tags = [word[UPOS] for word in words]
    columns = {
        "form": [word[FORM].lower() for word in words],
        "lemma": [word[FORM if word[LEMMA] == "_" else LEMMA] for word in words],
        "case": [word[FEATS].partition("Case=")[2][:3] for word in words],
        "xpos": [word[UPOS] + word[XPOS] for word in words],
        "upos": tags,
        "last": ["", *tags[:-1]],
        "next": [*tags[1:], ""],
    }
    h, d = np.ogrid[: len(words), : len(words)]
    facts = {}
    for name, texts in columns.items():
        # Not hash(), which differs from one process to the next.
        codes = np.array([zlib.crc32(text.encode()) for text in texts])
        facts["h." + name], facts["d." + name] = codes[h], codes[d]
    for tag in ("VERB", "AUX", "NOUN", "ADP", "CCONJ", "PUNCT"):
        seen = np.cumsum([own == tag for own in tags])
        facts[tag] = np.clip(seen[np.maximum(h, d) - 1] - seen[np.minimum(h, d)], 0, 2)
    spans = [h < d, np.sign(h - d) * np.digitize(abs(h - d), [1, 2, 3, 4, 6, 11])]
    features = []
    for number, template in enumerate(TEMPLATES):
        for kind, span in enumerate(spans):
            code = np.full(span.shape, 2 * number + kind << 32, np.uint64)
            for fact in [span, *(facts[name] for name in template.split())]:
                code = (code ^ fact.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            features.append((code >> np.uint64(64 - BITS)).astype(np.int32))
    return np.stack(features, axis=-1)


@hookimpl
def read_examples(path: str) -> Iterator[tuple[Sentence, Heads | None]]:
    for rows, heads in read_conllu(path):
        yield Sentence(rows, arc_features(rows)), heads


@hookimpl
def psi(x: Sentence, y: Heads) -> coo_array:
    positions = x.features[y, range(1, len(y) + 1)].ravel()
    return coo_array((np.ones(len(positions)), (positions,)), shape=(2**BITS,))


@hookimpl
def loss(y: Heads, y_hat: Heads) -> int:
    return sum(head != guess for head, guess in zip(y, y_hat, strict=True))


def find_cycle(heads: list[int]) -> list[int]:
    """The nodes of one cycle, or none if every node leads to node 0."""
    rooted = {0}
    for node in range(len(heads)):
        walk = []
        while node not in rooted:
            if node in walk:
                return walk[walk.index(node) :]
            walk.append(node)
            node = heads[node]
        rooted.update(walk)
    return []


def spanning_tree(scores: Array) -> Array:
    """Chu-Liu/Edmonds: the head of each node in the best tree under node 0, given scores[head, dependent]."""
    np.fill_diagonal(scores, -np.inf)
    heads = scores.argmax(axis=0)
    cycle = np.array(find_cycle(heads.tolist()))
    if not len(cycle):
        return heads
    # Shrink the cycle to one last node. An arc into it replaces one of the cycle's own arcs.
    rest = np.delete(np.arange(len(scores)), cycle)
    entering, leaving = scores[rest][:, cycle] - scores[heads[cycle], cycle], scores[cycle][:, rest]
    smaller = np.empty((len(rest) + 1, len(rest) + 1))
    smaller[:-1, :-1], smaller[:-1, -1], smaller[-1, :-1] = scores[rest][:, rest], entering.max(1), leaving.max(0)
    *outer, entry = spanning_tree(smaller)
    exits = cycle[leaving.argmax(axis=0)]
    heads[rest] = [rest[head] if head < len(rest) else exits[node] for node, head in enumerate(outer)]
    heads[cycle[entering[entry].argmax()]] = rest[entry]
    return heads


def parse(scores: Array) -> Heads:
    # CoNLL-U allows one root, so each costs more than any tree can gain by having a second.
    scores[0] -= np.ptp(scores) * len(scores) + 1
    return tuple(spanning_tree(scores)[1:].tolist())


@hookimpl
def predict(w: Array, x: Sentence) -> Heads:
    return parse(w[x.features].sum(axis=-1))


@hookimpl
def most_violated(w: Array, x: Sentence, y: Heads) -> Heads:
    scores = w[x.features].sum(axis=-1)
    scores[y, range(1, len(y) + 1)] -= 1  # the same as adding 1 to every wrong arc
    return parse(scores)


@hookimpl
def write_predictions(xs: Sequence[Sentence], predictions: Sequence[Heads]) -> Iterator[str]:
    for x, y in zip(xs, predictions, strict=True):
        for row in x.rows:
            if is_word(row):
                head = y[int(row[ID]) - 1]
                row = [*row[:HEAD], str(head), "dep" if head else "root", "_", row[MISC]]
            yield "\t".join(row) + "\n"
        yield "\n"


@hookimpl
def read_predictions(gold: str, predicted: str) -> tuple[None, list[tuple[Rows, Heads | None, Heads]]]:
    triples = []
    pairs = zip_longest(read_conllu(gold), read_conllu(predicted), fillvalue=([], None))
    for number, ((rows, y), (_, y_hat)) in enumerate(pairs, 1):
        if y_hat is None or len(y_hat) != sum(map(is_word, rows)):
            raise InputError(f"sentence {number} does not have one head for each word in {gold}", predicted)
        triples.append((rows, y, y_hat))
    return None, triples


class Attachment(Scorer):
    words = wrong = 0

    def add(self, y: Heads, y_hat: Heads) -> None:
        self.words += len(y)
        self.wrong += loss(y, y_hat)

    def metrics(self) -> dict[str, float]:
        return {"uas": 1 - self.wrong / self.words, "words": self.words}


@hookimpl
def scorer() -> Scorer:
    return Attachment()
