"""Reading documents: one per line, or one per file."""

from __future__ import annotations

import logging
import os
import re
import unicodedata
from collections.abc import Iterator

from svmstruct import InputError
from svmstruct.blocks import TextFile, read_lines

log = logging.getLogger("svmstruct")
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_CLUTTER = frozenset(["Thumbs.db", "desktop.ini", "__MACOSX"])


class Document(str):
    """The text of the file `name`, which is relative to the folder that was read."""

    name: str


def read_labelled_text(file: TextFile, training: bool) -> Iterator[tuple[str, str | None]]:
    """`label<TAB>text`, without quoting. A line without a tab is an unlabelled text."""
    is_first, warned = True, False
    for number, line in file.lines():
        if not line.strip():
            continue
        label, text = line.split("\t", 1) if "\t" in line else ("", line)
        if training and not label.strip():
            raise file.error("the line has no label; expected a label, a tab and the text", number)
        label, text = label.strip(), text.strip()
        if not warned and _is_quoted(label, text):
            warned = True
            advice = "if a spreadsheet added them, begin the file with the header label<TAB>text"
            log.warning("%s:%d: keeping the quotes as part of the text; %s", file.path, number, advice)
        if training and is_first and not text:
            log.warning(
                "%s:%d: taking %.60r for a label without a text; if it is a title, remove it", file.path, number, label
            )
        is_first = False
        yield text, label or None


def _is_quoted(label: str, text: str) -> bool:
    """A spreadsheet's quoting shows in a quoted label or in doubled quotes, unlike a mere quotation."""
    return bool(_QUOTED.fullmatch(label) or ('""' in text[1:-1] and _QUOTED.fullmatch(text)))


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
            if os.path.commonpath([target := os.path.realpath(path), os.path.realpath(folder)]) == target:
                raise InputError("this link leads back to a folder that holds it", path)
            yield from read_folder(top, training, (*inner, name))
        elif training and not inner:
            raise InputError("the file has no label, since it is not in the folder of a class", path)
        else:
            document = Document("\n".join(line for _, line in read_lines(path)))
            document.name = _readable("/".join([*inner, name]))
            yield document, unicodedata.normalize("NFC", _readable("/".join(inner))) or None


def _readable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
