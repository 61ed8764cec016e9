"""What treebanks put in a tree beside its syntax: ids, notes, empty elements, morphology and lemmas."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from itertools import accumulate

from svmstruct_pcfg.trees import Bracket, Sentence, Tree, escape

_NOTES = ("CODE", "METADATA")
_LEAF = re.compile(r"\(\s*([^\s()]+)\s+([^\s()]+)\s*\)", re.ASCII)
_TRACE = re.compile(r"\*(T|ICH|CL|OP|RNR|PPA|EXP|PRO|pro|con|exp|arb)\*([-=]\d+)*")
# These may also be real words: an asterisk, a nought, or a word between asterisks.
_PERHAPS_EMPTY = re.compile(r"0|\*([^*]+\*)?(-\d+)?")
_PHRASE_OR_COMPLEMENTISER = re.compile(r"(W?(N|P|V|Q|ADJ|ADV|I|C)P|WH[A-Z]+P|S|SBAR|C)([-=].*)?")
_NUMBER_OR_SYMBOL = re.compile(r"(NUM|CD|CARD|SYM|PU|PUNC|PUNCT|NFP|LS|FW|X|XY)([-=].*)?|\W+")
_FENCED_FEATURES = re.compile(r"(?P<tag>-[A-Z]+-|.[^-]*?)(-.*?)?##.*")
_SUFFIXED = re.compile(r"(?P<tag>\w[\w$]*)[-.](?P<suffix>.+)")
_FEATURES = re.compile(
    r".[.=|].|\b([Nn]om|[Gg]en|[Dd]at|[Aa]cc|Akk|[Ss]g|[Pp]l|Sing|Plur|Masc|Fem|Neut|Pres|Past|Pos)\b"
)
_FEWEST_LEMMAS, _SHARE_OF_LEMMAS = 3, 0.9


def bare_tag(tag: str) -> str:
    """NN for NN##case=nom## and NN-Nom.Sg. Other tags, such as -LRB- and VB-D, stay whole."""
    if match := _FENCED_FEATURES.fullmatch(tag):
        return match["tag"]
    match = _SUFFIXED.fullmatch(tag)
    return match["tag"] if match and _FEATURES.search(match["suffix"]) else tag


def _without_lemma(word: str) -> str:
    """A hyphen in the word is usually in its lemma too, so the middle one parts them."""
    hyphens = [place for place in range(1, len(word) - 1) if word[place] == "-"]
    return word[: hyphens[len(hyphens) // 2]] if hyphens else word


class AnnotatedSentence(Sentence):
    """A sentence that remembers how its file wrote it, so that its parse can be written likewise."""

    written: Sentence
    identifier: str | None = None


def as_written(tree: Tree, x: object) -> str:
    """The parse of x in brackets, with the lemmas, the morphology and the id that x came with."""
    if not isinstance(x, Sentence):
        return str(tree)
    written, identifier = (x.written, x.identifier) if isinstance(x, AnnotatedSentence) else (x, None)
    pairs = zip(written.tags or tree.tags, tree.tags, strict=True)
    tags = tuple(given if bare_tag(given) == predicted else predicted for given, predicted in pairs)
    text = str(replace(tree, words=written.words, tags=tags))
    return text if identifier is None else f"{text[:-1]} (ID {escape(identifier)}))"


class Cleaner:
    """Takes the annotation out of one file's trees, and counts it in `left_out`. `head` shows the file's habits."""

    def __init__(self, head: list[str], left_out: Counter[str]) -> None:
        self._left_out = left_out
        leaves = _LEAF.findall("\n".join(head))
        self._marks_empty_elements = any(tag == "-NONE-" for tag, _ in leaves)
        self._is_historical = any(tag == "ID" or _TRACE.fullmatch(word) for tag, word in leaves)
        words = [
            word
            for tag, word in leaves
            if tag not in ("ID", "-NONE-", *_NOTES) and word[0].isalpha()  # lemmas of punctuation prove nothing
        ]
        hyphenated = sum(_without_lemma(word) != word for word in words)
        self._has_lemmas = hyphenated >= max(_FEWEST_LEMMAS, _SHARE_OF_LEMMAS * len(words))

    def example(self, tree: Tree) -> tuple[Sentence, Tree] | None:
        """The sentence and its clean tree, or None if the tree has nothing but annotation."""
        is_word, identifier = self._find_words(tree)
        kept = [token for token, keep in enumerate(is_word) if keep]
        if not kept:
            self._left_out["tree{s} without words"] += 1
            return None
        words, tags = tuple(tree.words[token] for token in kept), tuple(tree.tags[token] for token in kept)
        sentence = AnnotatedSentence(
            tuple(map(_without_lemma, words)) if self._has_lemmas else words, bare_tags := tuple(map(bare_tag, tags))
        )
        sentence.written, sentence.identifier = Sentence(words, tags), identifier
        self._left_out["lemma{s} after a hyphen"] += sum(map(str.__ne__, words, sentence.words))
        self._left_out["morphological ending{s} of tags"] += sum(map(str.__ne__, tags, bare_tags))
        words_before = [0, *accumulate(map(int, is_word))]
        brackets = tuple(
            Bracket(label.partition("##")[0] or label, words_before[start], words_before[end])
            for label, start, end in tree.brackets
            if words_before[start] < words_before[end]
        )
        clean = replace(tree, words=sentence.words, tags=bare_tags, brackets=brackets)
        return (tree.sentence, tree) if clean == tree else (sentence, clean)

    def _find_words(self, tree: Tree) -> tuple[list[bool], str | None]:
        """Whether each token is a word, and the tree's id."""
        is_word, identifier = [True] * len(tree.words), None
        for label, start, end in tree.brackets:
            if label in _NOTES and is_word[start]:
                is_word[start:end] = [False] * (end - start)
                self._left_out[label + " node{s}"] += 1
        for token, (tag, word) in enumerate(zip(tree.tags, tree.words, strict=True)):
            if not is_word[token]:
                continue
            # Inside a phrase, ID is a tag like any other.
            is_id = tag == "ID" and not any(start <= token < end for _, start, end in tree.brackets[1:])
            if is_id or tag in _NOTES:
                is_word[token], identifier = False, word if is_id else identifier
                self._left_out[tag + " node{s}"] += 1
            elif self._is_empty(tag, word):
                is_word[token] = False
                self._left_out["empty element{s} outside -NONE-"] += 1
        return is_word, identifier

    def _is_empty(self, tag: str, word: str) -> bool:
        if _TRACE.fullmatch(word):
            return True
        if self._marks_empty_elements or not _PERHAPS_EMPTY.fullmatch(word):
            return False
        if self._is_historical:
            return not _NUMBER_OR_SYMBOL.fullmatch(bare_tag(tag))
        return _PHRASE_OR_COMPLEMENTISER.fullmatch(tag) is not None
