"""Reading documents: one per line, or one per file."""

from __future__ import annotations

import logging
import os
import re
import unicodedata
from collections.abc import Iterator

from svmstruct import InputError
from svmstruct.blocks import TextFile, read_lines
from svmstruct_tables.records import Document

log = logging.getLogger("svmstruct")
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_CLUTTER = frozenset(["Thumbs.db", "desktop.ini", "__MACOSX"])


def read_labelled_text(file: TextFile, training: bool, label_last: bool = False) -> Iterator[tuple[str, str | None]]:
    """`label<TAB>text`, or the reverse. A line without a tab is an unlabelled text."""
    is_first = True
    for number, line in file.lines():
        if not line.strip():
            continue
        label, text = split_label(line, label_last)
        if training and not label:
            raise file.error("the line has no label; expected a label, a tab and the text", number)
        if training and is_first and not text:
            log.warning(
                "%s:%d: taking %.60r for a label without a text; if it is a title, remove it", file.path, number, label
            )
        is_first = False
        yield text, label or None


def split_label(line: str, label_last: bool) -> tuple[str, str]:
    if "\t" not in line:
        return "", line.strip()
    if label_last:
        text, _, label = line.rpartition("\t")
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
