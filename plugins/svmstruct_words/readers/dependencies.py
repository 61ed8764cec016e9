"""CoNLL-U as dependency trees: reading the head of each word, and writing predicted heads back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from svmstruct import InputError
from svmstruct.blocks import TextFile, line_up
from svmstruct_words.columns import CONLLU, TAG_JOINER, Columns
from svmstruct_words.readers import conllu
from svmstruct_words.readers.files import FilePath, text_file
from svmstruct_words.readers.token_files import TokenFile
from svmstruct_words.readers.token_lines import read_sentences
from svmstruct_words.sentences import Sentence

Heads = tuple[int, ...]
_INPUTS = ("FORM", "LEMMA", "UPOS", "XPOS", "FEATS")


def read_dependencies(path: FilePath) -> Iterator[tuple[Sentence, Heads | None]]:
    """Each sentence with the heads of its words, 0 for the root, or with None if they are all _.

    A sentence's `columns` are LEMMA, UPOS, XPOS and FEATS.
    """
    for sentence, heads, _ in read_relations(path):
        if heads is not None and not is_tree(heads):
            raise InputError("the heads do not form a tree with one root", path, sentence.line)
        yield sentence, heads


def read_relations(path: FilePath | TextFile) -> Iterator[tuple[Sentence, Heads | None, tuple[str, ...]]]:
    """The same with the relations, whether or not the heads form a tree."""
    file = text_file(path)
    inputs = tuple(map(CONLLU.index, (*_INPUTS, "ID", "DEPREL")))
    layout = Columns(True, len(CONLLU), inputs, (CONLLU.index("HEAD"),))
    for sentence, cells in read_sentences(TokenFile.of_text(file).lines, file.path, layout, bool, keep_lines=True):
        assert cells is not None and sentence.line is not None
        *sentence.columns, ids, relations = sentence.columns
        sentence.layout = layout._replace(inputs=inputs[:-2])
        places = sentence.source.token_lines
        lines = [sentence.line + place - places[0] for place in places]
        for position, (given, line) in enumerate(zip(ids, lines, strict=True), 1):
            if given != str(position):
                raise file.error(f"expected word {position}, not {given}", line)
        yield sentence, None if set(cells) == {"_"} else _heads(cells, file, lines), tuple(relations)


def _heads(cells: Sequence[str], file: TextFile, lines: Sequence[int]) -> Heads:
    numbers = {str(number): number for number in range(len(cells) + 1)}
    for cell, line in zip(cells, lines, strict=True):
        if cell not in numbers:
            raise file.error(f"the head must be from 0 to {len(cells)}, not {cell!r}", line)
    return tuple(numbers[cell] for cell in cells)


def is_tree(heads: Heads) -> bool:
    """With one root."""
    ancestors = [0, *heads]
    for _ in range(len(heads).bit_length()):  # each round looks twice as far up
        ancestors = [ancestors[ancestor] for ancestor in ancestors]
    return heads.count(0) == 1 and not any(ancestors)


def read_predicted_heads(gold: FilePath, predicted: FilePath) -> list[tuple[Sentence, Heads | None, Heads]]:
    """(sentence, gold heads, predicted heads) for each sentence of two files, which must have the same words."""
    triples = []
    pairs = line_up(list(read_dependencies(gold)), read_dependencies(predicted), str(predicted), "sentence")
    for (sentence, heads), (parsed, predicted_heads) in pairs:
        if parsed.words != sentence.words:
            raise InputError(f"the words differ from those at line {sentence.line} of {gold}", predicted, parsed.line)
        if predicted_heads is None:
            raise InputError("the sentence has no heads", predicted, parsed.line)
        triples.append((sentence, heads, predicted_heads))
    return triples


def with_heads(
    sentence: Sentence,
    heads: Sequence[int],
    relations: Sequence[str] | None = None,
    tags: Sequence[str] | None = None,
    confidences: Sequence[float] | None = None,
) -> str:
    """The lines of a sentence from CoNLL-U, with these in place. Without relations they are `root` and `dep`."""
    columns: dict[str, Sequence[object]] = {"HEAD": heads}
    if relations is None:
        columns |= {"DEPREL": ["dep" if head else "root" for head in heads], "DEPS": ["_"] * len(heads)}
    else:
        columns["DEPREL"] = relations
    if tags is not None:
        columns["UPOS"] = tags
    layout = Columns(True, len(CONLLU), (), tuple(map(CONLLU.index, columns)))
    cells = [TAG_JOINER.join(map(str, own)) for own in zip(*columns.values(), strict=True)]
    notes = [""] * len(cells) if confidences is None else [f"{confidence:.6g}" for confidence in confidences]
    return "\n".join(conllu.write(sentence.source, layout, cells, notes, rank=1)) + "\n"
