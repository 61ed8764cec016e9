"""Reading files of word vectors: the text of GloVe, word2vec and fastText, and word2vec's binary form."""

from __future__ import annotations

import bz2
import contextlib
import gzip
import logging
import lzma
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, read_lines

log = logging.getLogger("svmstruct")
Entries = Iterator[tuple[str, Array]]
_LARGEST = float(np.finfo(np.float16).max)
_HEADER = re.compile(r"\s*(?P<count>\d+)\s+(?P<width>\d+)\s*")
_OPENING, _CHUNK, _LONGEST_WORD = 4096, 2**20, 4096
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_OTHER_FORMS = {
    b"\xba\x16\x4f\x2f": "fastText's binary model; give its .vec file",
    b"\x80\x02": "a pickle, as gensim saves it; write it with save_word2vec_format",
    b"\x80\x04\x95": "a pickle, as gensim saves it; write it with save_word2vec_format",
}
# word2vec cuts a long word off, even within a character. More such words than this share mean another encoding.
_MOST_GARBLED = 0.01


def read_vectors(path: str) -> Entries:
    """Each word with its vector of 16-bit numbers. The file may be compressed, or the only one of a zip archive."""
    if not os.path.isfile(path):  # a pipe can be read only once
        yield from _text_entries(read_lines(path), path)
        return
    try:
        with contextlib.ExitStack() as stack:
            stream, is_zipped = _unpacked(path, stack)
            opening = stream.read(_OPENING)
            stream.seek(0)
            for magic, cause in _OTHER_FORMS.items():
                if opening.startswith(magic):
                    raise InputError(f"this is {cause}", path)
            if _is_binary(opening):
                yield from _decoded(_binary_entries(stream, path), path)
            elif is_zipped:
                lines = enumerate((line.decode("utf-8-sig", "replace").rstrip("\r\n") for line in stream), 1)
                yield from _decoded(_text_entries(lines, path), path)
            else:
                yield from _text_entries(read_lines(path), path)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or f"the compressed file is damaged or cut off ({error})"
        raise InputError(cause, path) from None


def _unpacked(path: str, stack: contextlib.ExitStack) -> tuple[Any, bool]:
    """A stream of the file's content, and whether that lies in a zip archive."""
    file = stack.enter_context(open(path, "rb"))  # noqa: SIM115
    opening = file.peek()
    if opening.startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(file))
        try:
            return stack.enter_context(archive.open(_member(archive.namelist(), path))), True
        except RuntimeError as error:  # a password, or an unknown compression
            raise InputError(f"the archive cannot be read ({error}); unpack it first", path) from None
    decompress = next((one for magic, one in _DECOMPRESSORS.items() if re.match(magic, opening)), None)
    return file if decompress is None else stack.enter_context(decompress(file)), False


def _member(names: Iterable[str], path: str) -> str:
    """Some archives have the same vectors twice, as model.bin and model.txt."""
    other = re.compile(r"/$|\.(json|md)$|(^|/)(\.|readme|licen[cs]e)", re.IGNORECASE)
    found = sorted(name for name in names if not other.search(name))
    if len({PurePosixPath(name).with_suffix("") for name in found}) != 1:
        held = f"{', '.join(found):.300}" or "no vectors"
        raise InputError(f"the archive holds {held}; unpack it, and give one file of vectors", path)
    return found[0]


def _is_binary(opening: bytes) -> bool:
    """Whether a header is followed by bytes that no text of words and numbers has."""
    header, _, rest = opening.partition(b"\n")
    if not _HEADER.fullmatch(header.decode("latin-1")) or not rest.strip():
        return False
    line = rest.lstrip().partition(b"\n")[0]
    ends_in_digits = re.search(rb"[ \t][-+.\deE]+\s*$", line)
    return b"\0" in rest or not (ends_in_digits or "\ufffd" not in line.decode(errors="replace"))


def _decoded(entries: Entries, path: str) -> Entries:
    """In NFC, as texts are, and without the words that were not UTF-8."""
    count = garbled = 0
    for word, vector in entries:
        count += 1
        if "\ufffd" in word:
            garbled += 1
        else:
            yield unicodedata.normalize("NFC", word), vector
    if garbled > max(_MOST_GARBLED * count, 1):
        raise InputError(f"{garbled:,} of its words are not UTF-8; save the vectors as a plain text file", path)


def _binary_entries(stream: Any, path: str) -> Entries:
    """After the header, each word is followed by a space, its 32-bit numbers, and perhaps a line feed."""
    count, width = map(int, stream.readline().split())
    content, at = b"", 0
    for number in range(1, count + 1):
        while len(content) - at <= _LONGEST_WORD + 4 * width and (more := stream.read(_CHUNK)):
            content, at = content[at:] + more, 0
        space = content.find(b" ", at, at + _LONGEST_WORD)
        word, at = content[at:space].lstrip(b"\n"), space + 1 + 4 * width
        if space < 0 or at > len(content):
            raise InputError(f"the binary file is damaged or cut off at vector {number:,} of {count:,}", path)
        vector = np.frombuffer(content, "<f4", width, space + 1)
        if not width or not (np.abs(vector) <= _LARGEST).all():
            raise InputError(
                f"vector {number:,} of the binary file needs numbers of a size below {_LARGEST:,.0f}", path
            )
        yield word.decode(errors="replace"), vector.astype(np.float16)
    if (content[at:] + stream.read(_CHUNK)).strip():
        raise InputError(
            f"the binary file goes on after the {count:,} vectors of width {width} that it announces", path
        )


def _text_entries(lines: Iterable[tuple[int, str]], path: str) -> Entries:
    """A first line of two whole numbers gives the count and the width. A word may hold spaces."""
    width, announced, count = 0, None, 0
    for number, line in lines:
        if not line.strip():
            continue
        if not width and (header := _HEADER.fullmatch(line)):
            width, announced = int(header["width"]), int(header["count"])
            continue
        line = line.replace("\t", " ").rstrip(" ")
        width = width or len(line.split()) - 1
        word, *cells = line.rsplit(" ", width)
        try:
            vector: Array = np.array(cells, np.float32)
        except ValueError:
            vector = np.empty(0)
        has_a_further_number = re.fullmatch(r".+ -?\d+\.\d+\S*", word)
        if not width or len(vector) != width or has_a_further_number or not (np.abs(vector) <= _LARGEST).all():
            wanted = f"a word and {width or 'some'} numbers of a size below {_LARGEST:,.0f}"
            raise InputError(f"expected {wanted}, found {line[:60]!r}", path, number)
        count += 1
        yield word, vector.astype(np.float16)
    if announced not in (None, count):
        log.warning(f"{path} announces {announced:,} vectors, but has {count:,}")
