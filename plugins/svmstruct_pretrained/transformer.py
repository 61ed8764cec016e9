"""A transformer as a source of vectors: loaded on first use, checked against the model, and cached."""

from __future__ import annotations

import hashlib
import json
import logging
import os
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, check_types
from svmstruct_pretrained import windows
from svmstruct_pretrained.cache import Cache
from svmstruct_pretrained.network import Network

log = logging.getLogger("svmstruct")
_ITEMS_AT_ONCE = 500
# Fewer items than this are requests to a server rather than a corpus, and are not written to the cache.
_FEWEST_TO_KEEP = 32
_SECONDS_BETWEEN_NOTICES = 10
_LARGEST = float(np.finfo(np.float16).max)
# Raise this when `windows` gives other vectors, so that the cached ones are not used.
_METHOD = 1


class Transformer:
    """`given` is the user's --encoder, and `name` is a name on the hub or an absolute path."""

    kind = "encoder"

    def __init__(self, given: str, name: str | None = None, revision: str | None = None, checksum: str = "") -> None:
        self.given, self.name = given, name or (os.path.abspath(given) if os.path.isdir(given) else given)
        self._revision, self._checksum = revision, checksum
        self._network: Network | None = None
        self._cache, self._loading = Cache(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Transformer, (self.given, self.name, self._revision, self._checksum)

    def save(self) -> dict[str, Any]:
        return {"given": self.given, "name": self.name, "revision": self._revision, "checksum": self._checksum}

    @classmethod
    def load(cls, saved: Mapping[str, Any], given: str | None) -> Transformer:
        """Another --encoder than that of training says where the same weights are now."""
        check_types(saved, given=str, name=str, revision=str | None, checksum=str)
        if not saved["checksum"]:
            raise InputError("its encoder has no checksum")
        if given is not None and (given != saved["given"] or os.path.isdir(given)):
            return cls(given, checksum=saved["checksum"])
        return cls(saved["given"], saved["name"], saved["revision"], saved["checksum"])

    def _loaded(self) -> Network:
        with self._loading:
            if self._network is None:
                network = Network(self.name, self._revision)
                if self._checksum not in ("", network.checksum):
                    raise InputError(
                        f"the encoder {self.name} has other weights than those that the model was trained with "
                        f"(checksum {network.checksum[:12]}, not {self._checksum[:12]}); give those with --encoder"
                    )
                self._network, self._revision, self._checksum = network, network.revision, network.checksum
            return self._network

    def vectors(self, items: Sequence[Any]) -> list[Array]:
        """For a text [1, width], and for a list of words [word, width]. They have 16 bits, whether cached or not."""
        network = self._loaded()
        keys = [hashlib.sha256(json.dumps([_METHOD, self._checksum, item]).encode()).digest() for item in items]
        found = self._cache.read(keys)
        missing = [(key, item) for key, item in dict(zip(keys, items, strict=True)).items() if key not in found]
        encode = windows.text_vectors if isinstance(items[0], str) else windows.word_vectors
        began = last_notice = time.monotonic()
        for first in range(0, len(missing), _ITEMS_AT_ONCE):
            if time.monotonic() - last_notice >= _SECONDS_BETWEEN_NOTICES:
                last_notice = time.monotonic()
                minutes = (last_notice - began) / first * (len(missing) - first) / 60
                log.info(f"encoding on {network.device}: {first:,} of {len(missing):,}, about {minutes:.1f} min to go")
            own_keys, own_items = zip(*missing[first : first + _ITEMS_AT_ONCE], strict=True)
            with network.lock:
                matrices = encode(network, own_items)
            contents = (matrix.clip(-_LARGEST, _LARGEST).astype("<f2").tobytes() for matrix in matrices)
            new = dict(zip(own_keys, contents, strict=True))
            found |= new
            if len(items) >= _FEWEST_TO_KEEP:
                self._cache.write(new)
        return [np.frombuffer(found[key], "<f2").reshape(-1, network.width) for key in keys]
