"""Reading examples that have no named fields: a vector or a text on each line, or a document in each file."""

from __future__ import annotations

import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import Example, Labels, TextFile, read_lines
from svmstruct_records import is_placeholder
from svmstruct_tables.records import Document, FastTextLine

log = logging.getLogger("svmstruct")

_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_OPEN_QUOTE = re.compile(r'([^\t]*\t)?"(?:[^"\t]++|"")*+')
_CLUTTER = frozenset(["Thumbs.db", "desktop.ini", "__MACOSX"])


def read_vectors(file: TextFile, blocks: Iterable[Any], needs_labels: bool) -> Iterator[Example]:
    if needs_labels:
        # Blocks are compact, so a training file is checked whole before its examples take their memory.
        blocks, seen = list(blocks), set()
        for block in blocks:
            seen.update(block.labels)
            if None in seen:
                raise file.error("the line has no label", int(block.line_numbers[block.labels.index(None)]))
            Labels.check_count(len(seen), "class label")
    return ((block.rows.slice(row, row + 1), y or "") for block in blocks for row, y in enumerate(block.labels))


def is_fasttext(head: Sequence[str], model_labels: Sequence[str]) -> bool:
    """A model whose labels have the prefix learnt them as whole cells, and reads its files that way."""
    first_line = next((line for line in head if line.strip()), "")
    has_prefix = [word.startswith(FastTextLine.PREFIX) for word in first_line.split()]
    return any(has_prefix) and not any(label.startswith(FastTextLine.PREFIX) for label in model_labels)


def read_fasttext(file: TextFile) -> Iterator[Example]:
    prefix = FastTextLine.PREFIX
    for number, line in file.lines():
        words = line.split()
        if prefix in words:
            raise file.error(f"{prefix} has no name after it", number)
        if words:
            x = FastTextLine(" ".join(word for word in words if not word.startswith(prefix)))
            x.line = number
            yield x, [word.removeprefix(prefix) for word in words if word.startswith(prefix)] or ""


def order_of_columns(path: str, rows: Sequence[Sequence[str]]) -> str:
    """The labels are the column with fewer words and values. Repeated rows count once."""
    firsts, lasts = zip(*{(cells[0], cells[1]) for cells in rows}, strict=True)
    first_words, last_words = (len(" ".join(cells).split()) for cells in (firsts, lasts))
    fewer = 1 if first_words > 2 * last_words > 0 else 2
    if first_words < last_words or fewer * len(set(lasts)) > len(set(firsts)):
        return "text"
    log.info("%s: the labels seem to follow the texts; if they do not, give --format text", path)
    return "text-label"


def order_of_known_labels(head: Sequence[str], labels: Sequence[str], trained: str | None) -> str:
    """The labels are on the side with more of the model's, or else on that with mostly sets of those, or none."""
    known = set(labels)

    def is_label_like(cell: str) -> bool:
        return all(part.strip() in known or is_placeholder(part) for part in re.split("[,;|]", cell))

    def evidence(is_last: bool) -> tuple[int, bool]:
        cells = [split_label(line, is_last)[0] for line in head]
        return sum(cell in known for cell in cells), 2 * sum(map(is_label_like, cells)) > len(cells)

    first, last = evidence(is_last=False), evidence(is_last=True)
    return "text-label" if last > first or (last == first and trained == "text-label") else "text"


def read_labelled_text(
    file: TextFile, is_training: bool, label_last: bool = False, sets: bool = False
) -> Iterator[Example]:
    """`label<TAB>text`, or the reverse. A line without a tab is a text without a label."""
    labels = [split_label(line, label_last)[0] for line in file.head()]
    may_be_title = 1 < len(set(labels)) < len(labels)
    for number, line in _whole_lines(file, label_last):
        label, text = split_label(line, label_last)
        is_title = may_be_title and not text and labels.count(label) == 1
        may_be_title = may_be_title and (is_title or "\t" not in line)
        if is_training and may_be_title and any(labels):
            log.info("%s:%d: taking this line, which has no label with a text, for a title", file.path, number)
        elif is_training and not label and not sets:
            raise file.error("the line has no label; expected a label, a tab and the text", number)
        else:
            yield text, label


def _whole_lines(file: TextFile, label_last: bool) -> Iterator[tuple[int, str]]:
    """Those with content. A text in quotes goes on over lines without a tab, if the last of them closes it."""
    held: list[tuple[int, str]] = []
    for number, line in file.lines():
        joined = "\n".join([*(text for _, text in held), line]) if held and '"' in line else ""
        cells = [cell.strip() for cell in joined.split("\t")]
        if len(cells) == 2 and _QUOTED.fullmatch(text := cells[0 if label_last else 1]) and "\n" in text:
            yield held[0][0], joined.replace(text, _unquoted(text))
            held = []
            continue
        if held and ("\t" in line or '"' in line.replace('""', "")):
            yield from (one for one in held if one[1].strip())
            held = []
        if held or (_OPEN_QUOTE.fullmatch(line) and ("\t" in line) != label_last and file.path != "-"):
            held.append((number, line))
        elif line.strip():
            yield number, line
    yield from (one for one in held if one[1].strip())


def split_label(line: str, label_last: bool) -> tuple[str, str]:
    if "\t" not in line:
        return "", line.strip()
    if label_last:
        has_both = "\t" in line.strip() and not _QUOTED.fullmatch(line.strip())
        # Only then can a last tab be that of an empty further cell, and not that of an empty label.
        text, _, label = (line.rstrip() if has_both else line).rpartition("\t")
    else:
        label, _, text = line.partition("\t")
    label, text = label.strip(), text.strip()
    # A spreadsheet's quoting shows in a quoted label or in doubled quotes, unlike a mere quotation.
    if _QUOTED.fullmatch(label) or '""' in text[1:-1]:
        return _unquoted(label), _unquoted(text)
    return label, text


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(cell) else cell


def read_folder(top: str, training: bool, inner: tuple[str, ...] = ()) -> Iterator[tuple[Document, str | None]]:
    """Every file below `top`, in the order of names. The folders that lead to it are its label, joined by "/"."""
    folder = os.path.join(top, *inner)
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith(".") and name not in _CLUTTER)
    except OSError as error:
        raise InputError(error.strerror or str(error), folder) from None
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            target = os.path.realpath(path)
            if os.path.commonpath([target, os.path.realpath(folder)]) == target:
                raise InputError("this link leads back to a folder that holds it", path)
            yield from read_folder(top, training, (*inner, name))
        elif training and not inner:
            raise InputError("the file has no label, since it is not in the folder of a class", path)
        else:
            document = Document("\n".join(line for _, line in read_lines(path)))
            document.name = _readable("/".join([*inner, name]))
            label = unicodedata.normalize("NFC", _readable("/".join(inner)))
            yield document, label or None


def _readable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
