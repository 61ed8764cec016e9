"""From bytes to text, in the encoding that the user names or that charset-normalizer finds."""

from __future__ import annotations

import codecs
import contextlib
import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from svmstruct.base.errors import InputError, path_of
from svmstruct.base.options import ENCODING

log = logging.getLogger("svmstruct")
_named: ContextVar[tuple[str | None, list[Path]]] = ContextVar("encoding")
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_ASCII = bytes(range(128))
_SAMPLE, _CONTEXT = 2048, 256
_WORD_WITHOUT_ASCII = re.compile(rb"(?<![A-Za-z\x80-\xff])[\x80-\xff]{2,}(?![A-Za-z\x80-\xff])")
_REMEDY = "name the file's encoding with --encoding (such as cp1251, gbk or latin-1), or save it all as UTF-8"


@contextlib.contextmanager
def reading_as(encoding: str | None, *data: Any) -> Iterator[None]:
    """Within this block, the files or folders `data` are read in `encoding`, and other files if they are not UTF-8.

    The others are treated apart because predictions are written in UTF-8, whatever the data was in. Without an
    encoding, that of an enclosing block holds.
    """
    with contextlib.ExitStack() as stack:
        if encoding is not None:
            paths = [Path(path) for path in map(path_of, data) if path]
            stack.callback(_named.reset, _named.set((ENCODING.convert(encoding), paths)))
        yield


class Decoder:
    """Decodes one file chunk by chunk. The encoding is open for as long as all has been ASCII."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._named, data = _named.get((None, []))
        self._is_data = any(map(Path(path).is_relative_to, data))
        self.encoding = ""
        self._is_open = self._is_guessed = False

    def decode(self, chunk: bytes, line: int) -> str:
        """The text of the next chunk, which begins in `line`. An empty chunk ends the file."""
        if not self.encoding:
            self._begin(chunk)
        content = self._decoder.getstate()[0] + chunk
        try:
            text = self._decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            place = line + content.count(b"\n", 0, getattr(error, "start", 0))
            if not self._is_open:
                cause = f"the text stops being valid {self.encoding.upper()} here; {_REMEDY}"
                raise InputError(cause, self._path, place) from None
            return self._leave_utf8(content, line, place)
        if self._is_guessed and _has_utf8(chunk):
            place = line + next((number for number, part in enumerate(chunk.split(b"\n")) if _has_utf8(part)), 0)
            raise InputError(f"the file mixes UTF-8 with another encoding; {_REMEDY}", self._path, place)
        self._is_open = self._is_open and text.isascii()
        return text

    def _use(self, encoding: str) -> None:
        self.encoding, self._decoder = encoding, codecs.getincrementaldecoder(encoding)()

    def _begin(self, opening: bytes) -> None:
        encoding = next((name for mark, name in _MARKS.items() if opening.startswith(mark)), None)
        if encoding is None and self._named and self._is_data:
            encoding = self._named
            if encoding != "utf-8" and _has_utf8(opening) and "\ufffd" not in opening.decode(errors="replace")[:-1]:
                log.warning("%s looks like UTF-8, but is read as --encoding %s", self._path, encoding)
        sample = opening[: min(len(opening) // 2 * 2, _SAMPLE)]
        if encoding is None and sample.count(0) > len(sample) / 8:
            encoding = _detected(sample, "utf-16-le", "utf-16-be")
        self._is_open = encoding is None
        self._use(encoding or "utf-8")

    def _leave_utf8(self, content: bytes, line: int, place: int) -> str:
        """Go on in another encoding, as `content`, which begins in `line`, is invalid UTF-8 in the line `place`."""
        # The library must see the first bytes that are not ASCII, with the ordinary text around them.
        excerpt = content[max(len(content) - len(content.lstrip(_ASCII)) - _CONTEXT, 0) :][:_SAMPLE]
        encoding = self._named or (None if _is_another_script(content) else _detected(excerpt, "cp1252"))
        if encoding is None:
            kind = "is not a text file (it holds a NUL byte)" if 0 in content else "is not UTF-8 or Western text"
            raise InputError(f"this {kind}; {_REMEDY}", self._path, place)
        self._is_open, self._is_guessed = False, self._named is None
        self._use(encoding)
        text = self.decode(content, line)
        if self._is_guessed:
            log.warning("%s is not UTF-8; reading it as Windows-1252 (Latin-1), as no --encoding is named", self._path)
        return text


def _detected(sample: bytes, *candidates: str) -> str | None:
    """Left to choose freely, the library misreads most Western text, and so it only judges these candidates."""
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=list(candidates), threshold=1.0).best()
    return None if match is None else codecs.lookup(match.encoding).name


def _is_another_script(sample: bytes) -> bool:
    """The library lets short Chinese or Russian files pass as Western, whose accents stand among ASCII letters."""
    beyond_ascii = len(sample) - len(sample.decode("ascii", "ignore"))
    return sum(map(len, _WORD_WITHOUT_ASCII.findall(sample))) > beyond_ascii / 2


def _has_utf8(chunk: bytes) -> bool:
    """Western text forms a valid UTF-8 sequence by chance only rarely."""
    text = chunk.decode(errors="replace")
    invalid = text.count("\ufffd")
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    return valid > 0 and valid * 20 >= invalid
