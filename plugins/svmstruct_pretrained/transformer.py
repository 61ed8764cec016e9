"""A transformer as a source of vectors: loaded on first use, checked against the model, and cached."""

from __future__ import annotations

import hashlib
import json
import logging
import os
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, check_types
from svmstruct_pretrained import upgrade, windows
from svmstruct_pretrained.cache import Cache
from svmstruct_pretrained.network import Network
from svmstruct_pretrained.pieces import PROBE
from svmstruct_pretrained.places import remember_folder, remembered_folders

log = logging.getLogger("svmstruct")
_ITEMS_AT_ONCE = 500
_MOST_BYTES_IN_MEMORY = 2**28
_SECONDS_BETWEEN_NOTICES = 10
_LARGEST = float(np.finfo(np.float16).max)
# Processors and libraries round differently, by far less than this share of a vector's length.
_ROUNDING = 0.01
# Raise this when `windows` gives other vectors, so that the cached ones are not used.
_METHOD = 2


class Behaviour(NamedTuple):
    """What an encoder's settings make of its weights: the checksum of its cutting, and its vector for a probe."""

    cutting: str
    vector: Array

    @classmethod
    def of(cls, network: Network) -> Behaviour:
        return cls(network.cutter.checksum(), windows.text_vectors(network, [PROBE])[0])

    def is_like(self, other: Behaviour) -> bool:
        if self.cutting != other.cutting or self.vector.shape != other.vector.shape:
            return False
        return bool(np.linalg.norm(self.vector - other.vector) <= _ROUNDING * np.linalg.norm(self.vector))


class Transformer:
    """`name` is a name on the hub, which has a `revision`, or else a folder. `given` is the value of --encoder."""

    kind = "encoder"

    def __init__(
        self,
        given: str | None,
        name: str,
        revision: str | None,
        checksum: str,
        behaviour: Behaviour | None,
        spaces_words: bool,
    ) -> None:
        self._given, self._name, self._revision = given, name, revision
        self._checksum, self._behaviour, self._spaces_words = checksum, behaviour, spaces_words
        self._network: Network | None = None
        self._identity = b""  # in the cache
        self._cache, self._loading = Cache(), threading.Lock()
        self._in_memory: dict[bytes, bytes] = {}
        self._free_bytes = 0

    @classmethod
    def open(cls, given: str, spaces_words: bool = True) -> Transformer:
        """For training."""
        network = Network(given, None, spaces_words)
        name = given if network.revision else os.path.abspath(given)
        transformer = cls(None, name, network.revision, network.checksum, Behaviour.of(network), spaces_words)
        transformer._use(network)
        # Development data is scored many times while training goes on, and must not go to the disk.
        transformer._free_bytes = _MOST_BYTES_IN_MEMORY
        return transformer

    def __reduce__(self) -> tuple[Any, ...]:
        return Transformer.load, (self.save(), None)

    def save(self) -> dict[str, Any]:
        """The path of a folder stays on this machine."""
        places = [self._given, self._name] if self._network is None else [self._network.folder]
        is_on_hub = self._network is not None and self._network.revision is not None
        if not is_on_hub and (folder := next((one for one in places if one and os.path.isdir(one)), None)):
            remember_folder(self._checksum, folder)
        return {
            "name": self._name if self._revision else self._short_name,
            "revision": self._revision,
            "checksum": self._checksum,
            "behaviour": self._behaviour and tuple(self._behaviour),
            "spaces_words": self._spaces_words,
        }

    @classmethod
    def load(cls, saved: Mapping[str, Any], given: str | None) -> Transformer:
        saved, given = upgrade.encoder(saved, given)
        check_types(saved, name=str, revision=str | None, checksum=str, spaces_words=bool)
        if not re.fullmatch("[0-9a-f]{64}", saved["checksum"]):
            raise InputError("its encoder has no checksum")
        behaviour = None
        if saved["behaviour"] is not None:
            cutting, vector = saved["behaviour"]
            behaviour = Behaviour(str(cutting), np.asarray(vector, np.float32))
        return cls(given, saved["name"], saved["revision"], saved["checksum"], behaviour, saved["spaces_words"])

    @property
    def _short_name(self) -> str:
        return PureWindowsPath(self._name).name  # which knows both kinds of slash

    def _may_be_stored(self, option: Path) -> bool:
        """Whether the option may be just that of training, as the model has it: without its folders."""
        is_bare_name = len(option.parts) == 1 and option.name.endswith(self._short_name)
        return is_bare_name or self._name.endswith(option.as_posix()) or option.name in ("", "..")

    def _places(self) -> list[tuple[str, str | None]]:
        """The names and revisions to try."""
        given = self._given
        if given and not self._may_be_stored(Path(given)):
            return [(given, None)]
        folders = [given, self._name, *remembered_folders(self._checksum), self._short_name]
        found = dict.fromkeys(os.path.abspath(one) for one in folders if one and Path(one, "config.json").exists())
        return [(one, None) for one in found] + ([(self._name, self._revision)] if self._revision else [])

    def _checked(self, name: str, revision: str | None) -> Network:
        network = Network(name, revision, self._spaces_words)
        if network.checksum != self._checksum:
            raise InputError(
                f"the encoder {name} has other weights than those that the model was trained with "
                f"(checksum {network.checksum[:12]}, not {self._checksum[:12]}); give those with --encoder"
            )
        if self._behaviour is not None and not self._behaviour.is_like(Behaviour.of(network)):
            raise InputError(
                f"the encoder {name} has the right weights, but cuts or encodes texts otherwise than in training; "
                "give the one of training with --encoder, and use the same release of transformers"
            )
        return network

    def _use(self, network: Network) -> None:
        cutting = [self._spaces_words, network.cutter.most_pieces, network.tokenizer.backend_tokenizer.to_str()]
        settings = [_METHOD, network.checksum, cutting]
        config = Path(network.folder, "config.json").read_bytes()
        self._network, self._identity = network, hashlib.sha256(json.dumps(settings).encode() + config).digest()

    def _loaded(self) -> Network:
        with self._loading:
            errors = []
            for name, revision in self._places() if self._network is None else ():
                try:
                    self._use(self._checked(name, revision))
                    break
                except InputError as error:
                    errors.append(error)
            if self._network is not None:
                return self._network
            if errors:
                raise errors[-1] if self._revision else errors[0]
            raise InputError(f"the model needs the encoder's folder {self._short_name}; say where it is with --encoder")

    def vectors(self, items: Sequence[Any], is_training: bool = False) -> list[Array]:
        """For a text [1, width], and for a list of words [word, width]. They have 16 bits, whether cached or not.

        Only training writes to the cache.
        """
        network = self._loaded()
        keys = [hashlib.sha256(self._identity + json.dumps(item).encode()).digest() for item in items]
        found = self._cache.read(keys) | {key: self._in_memory[key] for key in keys if key in self._in_memory}
        if is_training and found:
            self._cache.write({}, used=found)
        missing = [(key, item) for key, item in dict(zip(keys, items, strict=True)).items() if key not in found]
        for new in _encoded(network, missing):
            found |= new
            size = sum(map(len, new.values()))
            if is_training:
                self._cache.write(new)
            elif size <= self._free_bytes:
                self._in_memory |= new
                self._free_bytes -= size
        return [np.frombuffer(found[key], "<f2").reshape(-1, network.width) for key in keys]


def _encoded(network: Network, items: Sequence[tuple[bytes, Any]]) -> Iterator[dict[bytes, bytes]]:
    """The vectors of these (key, item), a batch at a time."""
    began = last_notice = time.monotonic()
    for first in range(0, len(items), _ITEMS_AT_ONCE):
        if first and time.monotonic() - last_notice >= _SECONDS_BETWEEN_NOTICES:
            last_notice = time.monotonic()
            minutes = (last_notice - began) / first * (len(items) - first) / 60
            log.info(f"encoding on {network.device}: {first:,} of {len(items):,}, about {minutes:.1f} min to go")
        keys, batch = zip(*items[first : first + _ITEMS_AT_ONCE], strict=True)
        encode = windows.text_vectors if isinstance(batch[0], str) else windows.word_vectors
        with network.lock:
            matrices = encode(network, batch)
        contents = (matrix.clip(-_LARGEST, _LARGEST).astype("<f2").tobytes() for matrix in matrices)
        yield dict(zip(keys, contents, strict=True))
