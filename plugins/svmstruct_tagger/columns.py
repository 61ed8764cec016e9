"""Working out which columns of a CoNLL file hold what."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from svmstruct import InputError, Option, Options, UsageError
from svmstruct_tagger.sentences import Columns

CONLLU = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
DOCUMENT_MARKS = ("-DOCSTART-", "-X-")


def _column_list(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


OPTIONS = [
    Option("word_column", metavar="COLUMN", help="a number from 1, or a CoNLL-U name (default: the first; FORM)"),
    Option("tag_column", _column_list, metavar="COLUMNS", help="several are joined (default: the last; UPOS)"),
    Option(
        "feature_columns",
        _column_list,
        metavar="COLUMNS",
        help="further inputs, separated by commas, or none (default: all others; none in CoNLL-U)",
    ),
]


def fields_of(line: str) -> list[str]:
    """Cells are separated by tabs if the line has one between them, and then may hold spaces; else by spaces."""
    line = line.strip(" \t")
    return [cell.strip(" ") for cell in re.split(r"\t[\t ]*", line)] if "\t" in line else re.split(" +", line)


def data_rows(lines: Sequence[str]) -> list[list[str]]:
    """The fields of the lines that are surely tokens."""
    return [fields_of(line) for line in lines if line.strip() and not line.lstrip().startswith(("#", *DOCUMENT_MARKS))]


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 1


def for_training(conllu: bool, width: int, options: Options) -> Columns:
    def chosen(name: str, default: Sequence[int]) -> tuple[int, ...]:
        given = options[name]
        if given is None:
            return tuple(default)
        return () if given == "none" else tuple(_number(one, conllu, width) for one in re.split("[,+]", given))

    if width < 2:
        raise InputError("training needs a word and a tag on each line, but the file has one column")
    tags = chosen("tag_column", [3 if conllu else width - 1])
    word = chosen("word_column", [1 if conllu else 1 if 0 in tags else 0])
    others = chosen("feature_columns", [] if conllu else [one for one in range(width) if one not in word + tags])
    if len(word) != 1 or not tags or set(tags) & set(word + others):
        raise UsageError("name one word column and a tag column, and do not use the tag as an input")
    return Columns(conllu, width, word + others, tags)


def _number(name: str, conllu: bool, width: int) -> int:
    name = name.strip().upper()
    if conllu and name in CONLLU:
        return CONLLU.index(name)
    if re.fullmatch(r"-?[1-9]\d{0,5}", name) and abs(int(name)) <= width:
        return int(name) - 1 if int(name) > 0 else width + int(name)
    raise InputError(f"there is no column {name}; the columns are {', '.join(CONLLU) if conllu else f'1 to {width}'}")


def for_prediction(
    trained: Columns,
    conllu: bool,
    rows: Sequence[Sequence[str]],
    is_tag: Callable[[str], bool],
    is_input: Callable[[int, str], bool],
) -> Columns:
    """The columns of a file, given those in training. `is_input(i, text)` says if input i ever had this value."""
    width, count = len(CONLLU) if conllu else usual_width(rows), len(trained.inputs)
    if conllu and not trained.conllu and count == 1:
        return Columns(True, width, (1,), (3,))
    if (conllu, width) == (trained.conllu, trained.width):
        return trained
    if not conllu and width == count + 1 and (trained.conllu or width != trained.width - len(trained.tags)):
        return Columns(False, width, tuple(range(count)), (count,))
    inputs = tuple(range(count))
    if not trained.conllu and width == trained.width - len(trained.tags):
        inputs = tuple(column - sum(tag < column for tag in trained.tags) for column in trained.inputs)
    elif conllu or width != count:
        raise _lacking(trained, width)
    # A file of words and tags has the same width as one of words and a feature column.
    last = [row[-1] for row in rows if len(row) == width]
    if width > 1 and 2 * sum(map(is_tag, last)) > len(last):
        if width - 1 not in inputs:
            return Columns(False, width, inputs, (width - 1,))
        if 2 * sum(is_input(inputs.index(width - 1), text) for text in last) < len(last):
            raise _lacking(trained, f"{width} with the tag")
    return Columns(False, width, inputs, ())


def _lacking(trained: Columns, found: object) -> InputError:
    names = [CONLLU[column] if trained.conllu else str(column + 1) for column in trained.inputs]
    needs = f"the word and column{'s' * (len(names) > 2)} {', '.join(names[1:])}" if names[1:] else "only the word"
    return InputError(
        f"the model needs {needs} of its training file, which had {trained.width} columns with the tag; "
        f"this input has {found}"
    )


def require_words_only(trained: Columns) -> None:
    if len(trained.inputs) > 1:
        raise InputError(f"{_lacking(trained, 'only words')}. For plain text, train with --feature-columns none")
