"""From bytes to text: by a byte-order mark, else by the encoding that the user names, else as UTF-8."""

from __future__ import annotations

import codecs
import contextlib
import io
import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from svmstruct.base.errors import InputError
from svmstruct.base.options import ENCODING
from svmstruct.io.patterns import files_of

# For each enclosing `reading_as`, the innermost first: its encoding, and the paths of its data or None for all files.
_blocks: ContextVar[tuple[tuple[str | None, list[str] | None], ...]] = ContextVar("encodings", default=())


@contextlib.contextmanager
def reading_as(encoding: str | None, *data: Any) -> Iterator[None]:
    """Within this block, the files or folders `data` are read in `encoding`. Without `data`, all files are.

    Other files stay UTF-8, since predictions are written in it, whatever the data was in. Without an encoding, that
    of an enclosing block holds.
    """
    paths = [os.path.abspath(path) for one in data for path in files_of(one) or ()] if data else None
    token = _blocks.set(((encoding and ENCODING.convert(encoding), paths), *_blocks.get()))
    try:
        yield
    finally:
        _blocks.reset(token)


class Decoder:
    """Decodes one file chunk by chunk, into text whose lines end in a line feed."""

    def __init__(self, path: str) -> None:
        import webencodings  # which serving does without

        self._path, place = path, Path(os.path.abspath(path))
        named = [name for name, data in _blocks.get() if data is None or any(map(place.is_relative_to, data))]
        self._is_data, name = bool(named), next(filter(None, named), "utf-8")
        self._fallback = webencodings.Encoding(name, codecs.lookup(name))
        self._decoder = webencodings.IncrementalDecoder(self._fallback, errors="strict")
        self._pairs, self._ends = (io.IncrementalNewlineDecoder(None, translate) for translate in (False, True))

    @property
    def encoding(self) -> str:
        return str((self._decoder.encoding or self._fallback).codec_info.name)

    def decode(self, chunk: bytes, line: int) -> str:
        """The text of the next chunk, which begins in `line`. An empty chunk ends the file."""
        # The library would wait for a third byte, which a pipe may send only once its first line is answered.
        is_short_line = self._decoder.encoding is None and len(chunk) < 3 and chunk.endswith(b"\n")
        try:
            text = self._with_line_feeds(self._decoder.decode(chunk, is_short_line or not chunk), not chunk)
        except UnicodeError as error:
            content, start = getattr(error, "object", chunk), getattr(error, "start", 0)
            line += self._with_line_feeds(content[:start].decode(self.encoding, "replace"), True).count("\n")
            raise InputError(self._cause(content, start), self._path, line) from None
        if "\0" in text:
            raise InputError(self._nul_cause(chunk), self._path, line + text.count("\n", 0, text.index("\0")))
        return text

    def _with_line_feeds(self, text: str, is_last: bool) -> str:
        # Twice, since CR CR LF is what CRLF becomes when it is converted to CRLF again.
        return self._ends.decode(self._pairs.decode(text, is_last).replace("\r\n", "\n"), is_last)

    def _nul_cause(self, content: bytes) -> str:
        order = "be" if content[::2].count(0) > content[1::2].count(0) else "le"
        remedy = f"add --encoding utf-16-{order}" if self._is_data else "save it as UTF-8"
        return f"this is not a text file (it holds a NUL byte); if it is UTF-16 without a byte-order mark, {remedy}"

    def _cause(self, content: bytes, start: int) -> str:
        cause = f"the text stops being valid {self.encoding.upper()} here"
        if self.encoding == "utf-8" and 0 in content:
            return self._nul_cause(content)
        if not self._is_data or self._decoder.encoding is not self._fallback:
            return f"{cause}; save the file as UTF-8"
        if self.encoding != "utf-8":
            return f"{cause}; name the file's encoding with --encoding, or save it as UTF-8"
        are_valid = ["\ufffd" not in one.decode(errors="replace") for one in content.splitlines() if not one.isascii()]
        if sum(are_valid) >= len(are_valid) / 2:  # any --encoding would garble those
            return f"{cause}, so the file seems to mix encodings; mend this line, and save it all as UTF-8"
        before, after = re.split(rb"[\r\n]", content[:start][-40:])[-1], content[start : start + 60].splitlines()[0]
        return (
            f"{cause}. As Windows-1252 the line reads {(before + after).decode('cp1252', 'replace')!r}; if that looks "
            "right, add --encoding cp1252, and else name the file's own encoding, such as cp1250, cp1251 or gbk"
        )
