"""Checkpoints: a learner's state between two passes, tied to the data and the options that it came from."""

from __future__ import annotations

import copy
import hashlib
import itertools
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from svmstruct.base import clock
from svmstruct.base.arrays import Array
from svmstruct.base.errors import InputError, UsageError
from svmstruct.base.options import Options, began_before, bounded, names_with_scope
from svmstruct.base.version import __version__
from svmstruct.features.surveys import surveyed
from svmstruct.io import archive
from svmstruct.io.files import check_outputs
from svmstruct.io.plain_data import is_plain
from svmstruct.structure.shard import Shard
from svmstruct.structure.vectors import Entries, Space, Vector
from svmstruct.training import upgrade
from svmstruct.training.digest import examples_digest

log = logging.getLogger("svmstruct")


def as_begun(options: Options) -> Options:
    """The options of a run that may resume another, with the release that began that one, and its shards."""
    if not options.resume or options.checkpoint is None or not os.path.exists(options.checkpoint):
        return options
    resumed = copy.copy(options)
    with archive.reading(options.checkpoint, "checkpoint"):
        header = upgrade.checkpoint_header(archive.read_header(options.checkpoint, "checkpoint"))
        resumed._release = header["began_in"]
        began_before(resumed, __version__)  # which refuses what is no release
        resumed._shards = bounded(int, 1)(header.get("shards", 1))
    return resumed


class Checkpoints:
    """Saves after the first pass, then at intervals, and when a run is stopped. `resumed` is any state found.

    While there are `shards` at work, their state is saved too, and the file then `has_shards`.
    """

    def __init__(self, shard: Shard, space: Space, weights: Array, options: Options) -> None:
        self.path, self._space, self._interval = options.checkpoint, space, options.checkpoint_every
        self._due = 0.0
        self.resumed: Any = None
        self.resumed_shards: Any = None
        self.shards: Any = None
        self.has_shards = False
        self.history: list[dict[str, Any]] = []
        if self.path is None:
            if options.resume:
                raise UsageError("--resume needs --checkpoint FILE")
            return
        check_outputs([self.path])
        with clock.stopped():
            free = names_with_scope(options, "stopping", "run")
            as_given = dict(options) | dict.fromkeys(options._assumed)  # what was assumed follows from the data
            settings = {name: repr(value) for name, value in as_given.items() if name not in free and is_plain(value)}
            self._identity: dict[str, Any] = {"data": _digest(shard, weights, shard.structure.psi), "options": settings}
            self._identity |= {"examples": "".join(surveyed(examples_digest, shard.at_hand))}
            self._identity |= {"began_in": options._release, "shards": options._shards}
            if options.resume and os.path.exists(self.path):
                self._load(shard, weights)
            elif options.resume:
                log.info("there is no checkpoint %s yet, so training starts from the beginning", self.path)

    def _load(self, shard: Shard, weights: Array) -> None:
        header, content = archive.read_archive(self.path, "checkpoint")
        with archive.reading(self.path, "checkpoint"):
            header = upgrade.checkpoint_header(header)
            ours, theirs = self._identity["options"], header["options"]
            differing = [name for name, value in ours.items() if theirs.get(name, value) != value]
            if (shards := header.get("shards", 1)) != self._identity["shards"]:
                raise InputError(f"the checkpoint is from a run with --shards {shards}", self.path)
            same_examples = header["examples"] in (None, self._identity["examples"])
            earlier = (_digest(shard, weights, psi) for psi in upgrade.earlier_forms_of_psi(shard.structure))
            if (
                differing
                or not same_examples
                or header["data"] not in itertools.chain([self._identity["data"]], earlier)
            ):
                had = [f"another {name}: {theirs[name].replace('None', 'its default')}" for name in differing]
                cause = had[0] if had else "other data or another plugin"
                raise InputError(f"the checkpoint is from a run with {cause}", self.path)
            for name in content["names"]:
                self._space.index.add(name)
            self.resumed, self.history = content["state"], list(header["history"])
            self.resumed_shards = content.get("shards")
            self.has_shards = self.resumed_shards is not None
        log.info("resuming after pass %d", len(self.history))

    def save(self, state: Callable[[], Any], history: list[dict[str, Any]], now: bool) -> None:
        if self.path is not None and (now or time.monotonic() >= self._due):
            with clock.stopped():
                try:
                    self._write(state(), history)
                except InputError as error:
                    log.warning("%s; training goes on", error)
            self._due = time.monotonic() + self._interval

    def _write(self, state: Any, history: list[dict[str, Any]]) -> None:
        content, pieces = {"state": state, "names": self._space.index.names}, ()
        if self.shards is not None:
            content["shards"], pieces = self.shards.save()
        archive.write_archive(self.path, "checkpoint", self._identity | {"history": history}, content, pieces)
        self.has_shards = self.shards is not None


def _digest(shard: Shard, weights: Array, psi_of: Callable[[Any, Any], Vector]) -> str:
    """Of all that stored rows are made from: the plugins' code and side files, the weights, and every gold Ψ."""
    digest = hashlib.sha256(
        repr([plugin.digest for plugin in shard.structure.hooks.plugins]).encode() + weights.tobytes()
    )
    structure = shard.structure
    for option in structure.hooks.options("learn"):
        if option.names_input and isinstance(path := structure.options[option.name], str) and os.path.isfile(path):
            digest.update(Path(path).read_bytes())
    for x, y in shard.at_hand:
        psi = psi_of(x, y)
        if isinstance(psi, Entries):
            digest.update(np.concatenate([[psi.size], psi.indices, psi.values]).tobytes())
        else:
            digest.update(repr(sorted(map(repr, psi.items()))).encode())
    return digest.hexdigest()
