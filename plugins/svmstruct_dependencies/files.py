"""Reading CoNLL-U and plain text, and writing CoNLL-U."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Iterator, Sequence

from svmstruct import InputError, Options
from svmstruct.blocks import TextFile, line_up, wrong_format_hint
from svmstruct_dependencies.parses import LONGEST, Parse, given_tags
from svmstruct_words import Cutting, Sentence, Source, is_conllu, read_relations, with_heads

log = logging.getLogger("svmstruct")
Example = tuple[Sentence, Parse | None]


def read_examples(path: str, options: Options, cutting: Cutting | None) -> Iterator[Example]:
    """Plain text needs a model's way of `cutting` it."""
    file = TextFile(path)
    given = options.format if options.was_given("format") else None
    if given == "conllu" or (given is None and (file.suffix == ".conllu" or is_conllu(file))):
        return _read_conllu(file)
    if cutting is None:
        hint = wrong_format_hint(file.head(), "conllu")
        raise file.error(f"expected CoNLL-U, with ten columns for each word{hint}")
    if given is None and (hint := wrong_format_hint(file.head(), "conllu", "labelled-text", "table")):
        raise file.error(f"expected CoNLL-U, or plain text, as which --format text would take this{hint}")
    return _read_text(file, cutting)


def _read_conllu(file: TextFile) -> Iterator[Example]:
    for sentence, heads, labels in read_relations(file):
        yield sentence, None if heads is None else Parse(heads, labels, given_tags(sentence)[0])


def _read_text(file: TextFile, cutting: Cutting) -> Iterator[Example]:
    for number, line in file.lines(normalise=False):
        for sentence in cutting.of_line(line, number):
            if len(sentence) <= LONGEST:
                yield sentence, None
                continue
            log.info("%s:%d: cutting a sentence into pieces of %d words", file.path, number, LONGEST)
            for first in range(0, len(sentence), LONGEST):
                yield Sentence(sentence.words[first : first + LONGEST], line=number), None


def read_predictions(gold: str, predicted: str) -> Iterator[tuple[Sentence, Parse | None, Parse]]:
    pairs = line_up(list(_read_conllu(TextFile(gold))), _read_conllu(TextFile(predicted)), predicted, "sentence")
    for (sentence, y), (parsed, y_hat) in pairs:
        if parsed.words != sentence.words:
            raise InputError(f"the words differ from those at line {sentence.line} of {gold}", predicted, parsed.line)
        if y_hat is None:
            raise InputError("the sentence has no heads", predicted, parsed.line)
        yield sentence, y, y_hat


def as_conllu(sentence: Sentence, parse: Parse, number: int, confidences: Sequence[float] | None) -> str:
    """In the lines that the sentence came in, if it came in any. `number` counts the sentences from 1."""
    if not isinstance(sentence.source, Source):
        sentence = dataclasses.replace(sentence, source=_new_lines(sentence, number))
    return with_heads(sentence, parse.heads, parse.labels, parse.tags, confidences)


def _new_lines(sentence: Sentence, number: int) -> Source:
    text, starts = sentence.located()
    lines = [f"# sent_id = {number}", f"# text = {' '.join(text.split())}"]
    for place, (word, start) in enumerate(zip(sentence.words, starts, strict=True), 1):
        is_glued = place < len(starts) and starts[place] == start + len(word)
        lines.append("\t".join([str(place), " ".join(word.split()), *"_______", "SpaceAfter=No" if is_glued else "_"]))
    return Source([*lines, ""], list(range(2, len(lines))))
