"""Reading what is to be parsed: gold trees, or tagged or plain sentences."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sized
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import TextFile, wrong_format_hint
from svmstruct_pcfg.files.markup import first_content
from svmstruct_pcfg.files.plain_text import TextSplitter
from svmstruct_pcfg.files.treebank import HEAD_LINES, is_collection, read_treebank
from svmstruct_pcfg.trees import Sentence, Tree, escape, unescape


def read_inputs(
    path: str, chosen: str | None, tags: Container[str], splitter: TextSplitter | None, cleans: bool
) -> Iterator[tuple[Sentence, Tree | None]]:
    """Gold trees, or one sentence per line as word/TAG or as bare tags, or with a `splitter` plain text."""
    file = TextFile(path)
    if is_collection(path) or (chosen or _detect(file)) == "trees":
        yield from read_treebank(file, cleans)
    else:
        yield from ((sentence, None) for sentence in _sentences(file, chosen, tags, splitter))


def _sentences(
    file: TextFile, chosen: str | None, tags: Container[str], splitter: TextSplitter | None
) -> Iterator[Sentence]:
    hint = wrong_format_hint(file.head(), "brackets")
    for number, line in file.lines():
        if tokens := re.findall(r"\S+", line, re.ASCII):
            try:
                sentence = sentence_of(tokens, tags, splitter is not None, chosen)
            except InputError as error:
                raise file.error(error.cause + hint, number) from None
            if splitter is not None and sentence.tags is None:
                yield from map(Sentence, splitter.sentences(line))
            else:
                yield sentence


def as_sentence(x: Any, tags: Container[str], splitter: TextSplitter | None) -> Sentence:
    """From a Sentence, a Tree, (word, tag) pairs, or a string or list of tokens as in a file."""
    sentence = x if isinstance(x, Sentence) else _converted(x, tags, splitter)
    if not sentence.words or (splitter is None and len(sentence.tags or ()) != len(sentence.words)):
        raise InputError("a sentence needs at least one word and, unless the model takes plain words, a tag for each")
    return sentence


def _converted(x: Any, tags: Container[str], splitter: TextSplitter | None) -> Sentence:
    if isinstance(x, Tree):
        return x.sentence
    tokens = x.split() if isinstance(x, str) else list(x)
    if all(isinstance(token, str) for token in tokens):
        sentence = sentence_of(tokens, tags, splitter is not None)
        if isinstance(x, str) and splitter is not None and sentence.tags is None:
            return Sentence(splitter.words(x))
        return sentence
    for token in tokens:
        if isinstance(token, str) or not isinstance(token, Sized) or len(token) != 2:
            raise InputError(f"a sentence must be all words or all (word, tag) pairs, but this one has {token!r:.60}")
    return Sentence(*zip(*tokens, strict=True))


def _detect(file: TextFile) -> str:
    line = first_content(file.head(HEAD_LINES))
    # "(/-LRB- see/VB" and "( see above )" are sentences.
    is_tree = re.match(r"\s*\((\s*([^\s()/]+\s*)?(\(|$)|[^\s()/]+ [^\s()]+\)\s*$)", line)
    return "trees" if is_tree else "sentences"


def sentence_of(tokens: list[str], tags: Container[str], lexical: bool, chosen: str | None = None) -> Sentence:
    """Tokens as word/TAG, as plain words or as bare tags: the first reading that the model and `chosen` allow."""
    pairs = [token.rpartition("/") for token in tokens]
    untagged = [token for token, (word, _, tag) in zip(tokens, pairs, strict=True) if not word or not tag]
    looks_tagged = not untagged and (not lexical or any(escape(tag) in tags for *_, tag in pairs))
    if chosen != "text" and (looks_tagged or (chosen == "tagged" and not untagged)):
        return Sentence(tuple(unescape(word) for word, *_ in pairs), tuple(escape(tag) for *_, tag in pairs))
    if lexical and chosen != "tagged":
        return Sentence(tuple(map(unescape, tokens)))
    if chosen is None and all(escape(token) in tags for token in tokens):
        return Sentence(tuple(map(unescape, tokens)), tuple(map(escape, tokens)))
    culprit = (untagged or tokens)[0]
    advice = "plain words need a pcfg trained with --lexical, or a parser without --gold-tags"
    raise InputError(f"expected word/TAG, found {culprit!r}; {advice}")
