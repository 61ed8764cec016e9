"""Cutting words or texts into an encoder's pieces, in windows that it can take."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# Whatever a tokeniser may normalise or cut in its own way.
PROBE = "The well-known Café didn't open on 12.05.2024, in İzmir or STRAßE ﬁve! Привет 北京 किताब 😀"
_PROBED_PIECES = 2000


class Window(NamedTuple):
    """Pieces of the item with this number. `words` has each piece's word, or -1 for the tokeniser's own marks."""

    item: int
    pieces: list[int]
    words: list[int]


class Cutter:
    """Windows are made here, since some releases of `tokenizers` lose what lies beyond the first.

    With `spaces_words`, words get the spaces between them even from a tokeniser that expects to find those in a text.
    """

    def __init__(self, tokenizer: Any, most_pieces: int, spaces_words: bool) -> None:
        self._tokenizer, self.most_pieces = tokenizer.backend_tokenizer, most_pieces
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        apart = self._tokenizer.encode(["the", "end"], is_pretokenized=True)
        in_text = [self._tokenizer.encode(text).ids for text in ("the end", " the end")]
        self._space = " " if spaces_words and apart.ids not in in_text else ""

    def windows(self, items: Sequence[Any], overlap: int) -> list[Window]:
        """For texts, or for lists of words."""
        if isinstance(items[0], str):
            encodings = self._tokenizer.encode_batch(list(map(_encodable, items)))
        else:
            sentences = [[self._space + _encodable(word) for word in words] for words in items]
            encodings = self._tokenizer.encode_batch(sentences, is_pretokenized=True)
        found = []
        for number, encoding in enumerate(encodings):
            pieces, words = encoding.ids, [-1 if word is None else word for word in encoding.word_ids]
            for places in self._places(words, overlap):
                found.append(Window(number, [pieces[at] for at in places], [words[at] for at in places]))
        return found

    def _places(self, words: list[int], overlap: int) -> list[Sequence[int]]:
        """Each window repeats the marks that stand before and after the whole."""
        if len(words) <= self.most_pieces:
            return [range(len(words))]
        own = [at for at, word in enumerate(words) if word >= 0]
        before, after = range(own[0]), range(own[-1] + 1, len(words))
        room = self.most_pieces - len(before) - len(after)
        firsts = range(0, len(own) - overlap, room - overlap)
        return [[*before, *own[first : first + room], *after] for first in firsts]

    def checksum(self) -> str:
        """Of what it makes of a probe and of its own pieces. Its settings are spelt anew by each library release."""
        size = self._tokenizer.get_vocab_size()
        own = (self._tokenizer.id_to_token(number) or "" for number in range(0, size, size // _PROBED_PIECES + 1))
        text = " ".join([PROBE, *re.findall("[A-Za-z]+", " ".join(own))])
        cuts = [self.windows([item], overlap=0) for item in (text, text.split())]
        found = [self.most_pieces, [[window.pieces for window in cut] for cut in cuts]]
        return hashlib.sha256(json.dumps(found).encode()).hexdigest()


def _encodable(text: str) -> str:
    """Half an emoji, as JSON may hold it, becomes the sign for an unknown character."""
    return _LONE_SURROGATE.sub("\ufffd", text)
