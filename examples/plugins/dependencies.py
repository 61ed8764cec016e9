"""Unlabelled dependency parsing as a maximum spanning tree (McDonald et al., HLT/EMNLP 2005), on CoNLL-U.

    svmstruct learn --plugin examples/plugins/dependencies.py examples/plugins/data/trees.train.conllu parser.model
    svmstruct classify --plugin examples/plugins/dependencies.py examples/plugins/data/trees.test.conllu parser.model

x is a `Sentence`, y a tuple with the head of each word (0 for the root), and the parts are the arcs [head, dependent].
`uas` is the share of words, punctuation included, that get the right head. For 1,000 sentences, start from `-c 10`.
"""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from svmstruct import Parts, Scorer, hookimpl
from svmstruct.blocks import Array, SparseRows
from svmstruct_spanning import best_spanning_tree
from svmstruct_words import AttachmentScorer, Sentence, read_dependencies, read_predicted_heads, with_heads

Heads = tuple[int, ...]
BITS = 20
BETWEEN = ["VERB", "AUX", "NOUN", "ADP", "CCONJ", "PUNCT"]
# Each template joins facts about the head (h.), the dependent (d.) and the words between them.
BASES = """h.xpos, h.form, h.upos d.upos, h.xpos d.xpos, h.lemma d.xpos, h.xpos d.form, h.lemma d.lemma,
    h.xpos d.xpos NOUN ADP, h.xpos d.xpos h.next d.last, h.xpos d.xpos h.last d.next, h.upos d.upos h.next d.next,
    h.upos d.upos h.last d.last, h.upos d.xpos h.last, h.upos d.xpos h.next, h.xpos d.upos d.last, h.xpos d.upos d.next,
    h.xpos d.xpos VERB, h.upos d.xpos PUNCT, h.upos d.xpos NOUN, h.upos d.upos ADP, h.upos d.upos CCONJ,
    h.xpos d.upos AUX, h.upos d.upos VERB PUNCT, h.form d.xpos d.next, h.xpos d.form d.last, h.form h.last d.xpos,
    h.xpos d.xpos CCONJ PUNCT"""
TEMPLATES = [[*base.split(), span] for base in BASES.split(",") for span in ("direction", "distance")]
WORD_FACTS = ["form", "lemma", "xpos", "upos", "last", "next"]
FACTS = [f"{side}.{fact}" for side in "hd" for fact in WORD_FACTS] + ["direction", "distance", *BETWEEN]
# A multiplier [fact, template] is a random number where the template uses the fact, and else 0.
IS_USED = np.array([[fact in template for template in TEMPLATES] for fact in FACTS])
MULTIPLIERS = IS_USED * np.random.RandomState(0).randint(2**32, size=IS_USED.shape, dtype=np.uint32)
OF_HEAD, OF_DEPENDENT, OF_ARC = np.split(MULTIPLIERS, [len(WORD_FACTS), 2 * len(WORD_FACTS)])


def word_facts(x: Sentence) -> Array:
    """[word, fact], with the root first. The numbers are not from hash(), which differs between processes."""
    tags = ["<root>", *x.columns[1], "<end>"]
    facts = [["<root>"] * len(WORD_FACTS)]
    for i, (form, lemma, upos, xpos) in enumerate(zip(x.words, *x.columns[:3], strict=True), 1):
        facts.append([form.lower(), form if lemma == "_" else lemma, upos + xpos, upos, tags[i - 1], tags[i + 1]])
    return np.array([[zlib.crc32(fact.encode()) for fact in word] for word in facts], np.uint32)


def arc_facts(x: Sentence) -> Array:
    """[head, dependent, fact]: the direction, the distance, and whether 0, 1 or more words between have each tag."""
    h, d = np.indices((len(x) + 1, len(x) + 1))
    distance = np.sign(h - d) * np.digitize(abs(h - d), [1, 2, 3, 4, 6, 11])
    seen = np.cumsum(np.array(["<root>", *x.columns[1]])[:, None] == BETWEEN, axis=0)
    between = np.clip(seen[np.maximum(h, d) - 1] - seen[np.minimum(h, d)], 0, 2)
    return np.dstack([h < d, distance, between]).astype(np.uint32)


@hookimpl
def parts(x: Sentence) -> dict[str, Parts]:
    """A feature's number is the top bits of its facts times their multipliers, summed: a hash of all arcs at once."""
    words = word_facts(x)
    hashes = (words @ OF_HEAD)[:, None] + words @ OF_DEPENDENT + np.einsum("hdf,ft->hdt", arc_facts(x), OF_ARC)
    features = SparseRows.from_lengths(np.full(len(words) ** 2, len(TEMPLATES)), hashes.ravel() >> (32 - BITS))
    return {"arc": Parts(features, cost=0.5)}  # a wrong head makes two arcs differ


@hookimpl
def chosen(y: Heads) -> dict[str, Array]:
    arcs = np.zeros((len(y) + 1, len(y) + 1), bool)
    arcs[y, np.arange(1, len(y) + 1)] = True
    return {"arc": arcs.ravel()}


@hookimpl
def decode(x: Sentence, scores: dict[str, Array]) -> Heads:
    heads, _ = best_spanning_tree(scores["arc"].reshape(len(x) + 1, -1), single_root=True)
    return tuple(heads.tolist())


@hookimpl
def read_examples(path: str) -> Iterator[tuple[Sentence, Heads | None]]:
    return read_dependencies(path)


@hookimpl
def write_predictions(xs: Sequence[Sentence], predictions: Sequence[Heads]) -> Iterator[str]:
    return map(with_heads, xs, predictions)


@hookimpl
def read_predictions(gold: str, predicted: str) -> tuple[None, list[tuple[Sentence, Heads | None, Heads]]]:
    return None, read_predicted_heads(gold, predicted)


@hookimpl
def scorer() -> Scorer:
    return AttachmentScorer()
