"""The one way in for text: any compression and line end comes out as NFC lines that end in "\\n"."""

from __future__ import annotations

import bz2
import contextlib
import gzip
import io
import itertools
import lzma
import os
import re
import sys
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from svmstruct.base.errors import InputError, PathLike
from svmstruct.io.containers import FramePath
from svmstruct.io.decoding import Decoder
from svmstruct.io.formats import refusal

MAX_LINE = 2**26
_CHUNK = 2**20
_OPENING = 16
_DECOMPRESSORS: list[tuple[bytes, Callable[[Any], Any]]] = [
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    (rb"\xfd7zXZ\x00", lzma.open),
]
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")


class TextFile:
    """A text file, or standard input for "-", which is read once from start to end, by `lines()` or `blocks()`.

    It may be compressed by gzip, bzip2 or xz, and have any line ends. Its encoding is that of a byte-order mark, else
    that which `reading_as` gives where the `TextFile` is made, else UTF-8. `head()` shows the beginning without using
    it up, so that a reader can detect the format even on a pipe.

    The file is opened at the first reading. That raises an `InputError` if it is missing or of a known format other
    than text, and so does any reading that meets invalid text, a NUL or a line of more than `longest_line` characters.
    """

    def __init__(self, path: PathLike, longest_line: int = MAX_LINE) -> None:
        self.path = os.fspath(path)
        self._decoder = Decoder(self.path)
        self._blocks: Iterator[tuple[int, str]] = _line_blocks(self.path, self._decoder, longest_line)
        self._peeked: list[tuple[int, str]] = []

    @property
    def encoding(self) -> str:
        """Python's name for the encoding of the lines read so far, such as "utf-8"."""
        return self._decoder.encoding

    @property
    def suffix(self) -> str:
        """The file's extension in lower case, looking through that of a compression: ".csv" for data.CSV.gz."""
        stem, suffix = os.path.splitext(self.path.lower())
        return os.path.splitext(stem)[1] if suffix in _COMPRESSED_SUFFIXES else suffix

    def head(self, count: int = 200) -> list[str]:
        """Up to `count` lines from the first that is not empty, without their ends. Call it before reading.

        It waits only for the first line with content, so a pipe may give fewer lines than it will have.
        """
        while not any(text.strip() for _, text in self._peeked[-1:]) or self._may_lack_last_line(count):
            try:
                block = next(self._blocks, None)
            except InputError as error:
                self._blocks = _Failed(error)
                raise
            if block is None:
                break
            self._peeked.append(block)
        text = _composed("".join(text for _, text in self._peeked)).lstrip("\n")
        return text.split("\n", count)[:-1]

    def _may_lack_last_line(self, count: int) -> bool:
        """A last line without a line end comes in a block of its own. On disk, asking for it never waits."""
        return len(self._peeked) == 1 and self._peeked[0][1].count("\n") < count and os.path.isfile(self.path)

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Yield (number of the first line, text) for runs of whole lines, in NFC and each ending in a line feed."""
        return ((first, _composed(text)) for first, text in self._blocks_as_typed())

    def _blocks_as_typed(self) -> Iterator[tuple[int, str]]:
        peeked, self._peeked = self._peeked, []
        return itertools.chain(peeked, self._blocks)

    def lines(self, *, normalise: bool = True) -> Iterator[tuple[int, str]]:
        """Each line with its number, from 1, and without its line end. It is in NFC unless `normalise` is off."""
        for first, text in self.blocks() if normalise else self._blocks_as_typed():
            yield from enumerate(text[:-1].split("\n"), first)

    def error(self, cause: str, line: int | None = None) -> InputError:
        """An error to raise, which shows as `FILE:LINE: cause`."""
        return InputError(cause, self.path, line)


class _Failed(Iterator[tuple[int, str]]):
    """Repeats an error, so that a file does not seem empty to the next reader after one has tried it."""

    def __init__(self, error: InputError) -> None:
        self._error = error

    def __next__(self) -> tuple[int, str]:
        raise self._error


def read_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield (line number, line) from a text file as people save it: compressed or not, with any line ends."""
    return TextFile(path).lines()


def _line_blocks(path: str, decoder: Decoder, longest: int) -> Iterator[tuple[int, str]]:
    line, unfinished, waiting = 1, list[str](), 0
    for chunk in itertools.chain(byte_chunks(path), [b""]):
        text = decoder.decode(chunk, line)
        if not chunk:
            text, unfinished = ("".join(unfinished) + text).removesuffix("\x1a"), []  # DOS tools end files with that
            text += "\n" if text.strip("\ufeff") and not text.endswith("\n") else ""
        cut = text.rfind("\n") + 1
        if waiting + len(text) > longest:
            for place, part in enumerate(text.split("\n")):
                if len(part) + (waiting if chunk and not place else 0) > longest:
                    raise InputError(f"the line is longer than the limit of {longest:,} characters", path, line + place)
        if cut:
            whole, unfinished, waiting = "".join([*unfinished, text[:cut]]), [], 0
            yield line, whole if whole.isascii() else _without_marks(whole)
            line += whole.count("\n")
        unfinished.append(text[cut:])
        waiting += len(text) - cut


def _without_marks(lines: str) -> str:
    # Files joined with `cat` have a byte-order mark at every seam.
    return lines.lstrip("\ufeff").replace("\n\ufeff", "\n")


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def byte_chunks(path: str) -> Iterator[bytes]:
    """The content of a file that may be text, unpacked if it is compressed."""
    if isinstance(path, FramePath):
        raise InputError("this plugin reads no data frame; give it a file, or pairs (x, y)")
    if path == "-" and sys.stdin is None:
        raise InputError("standard input is closed", path)
    try:
        with contextlib.ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            # On a pipe, take what has arrived instead of waiting for a full chunk.
            method = "read1" if not os.path.isfile(path) and hasattr(stream, "read1") else "read"
            read = getattr(stream, method)
            chunk = _opening(read)
            decompress = next((one for magic, one in _DECOMPRESSORS if re.match(magic, chunk)), None)
            if decompress is not None:
                read = getattr(stack.enter_context(decompress(io.BufferedReader(_Resumed(chunk, read)))), method)
                chunk = _opening(read)
            if cause := refusal(chunk):
                raise InputError(cause, path)
            while chunk:
                yield chunk
                chunk = read(_CHUNK)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or f"the compressed file is damaged or cut off ({error})"
        raise InputError(cause, path) from None


def _opening(read: Callable[[int], bytes]) -> bytes:
    """Enough bytes to tell the compression or the encoding, however slowly they come, unless a short line is done."""
    start = b""
    while len(start) < _OPENING and b"\n" not in start and (more := read(_CHUNK)):
        start += more
    return start


class _Resumed(io.RawIOBase):
    """A stream with the bytes that were already taken from it put back."""

    def __init__(self, taken: bytes, read: Callable[[int], bytes]) -> None:
        self._taken, self._read = io.BytesIO(taken), read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._taken.read(len(buffer)) or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
