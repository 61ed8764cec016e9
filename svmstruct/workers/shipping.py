"""Sending a shard to another process, along with the source of any plugin files, and its answers back."""

from __future__ import annotations

import copy
import pickle
from typing import Any, NamedTuple

import cloudpickle

from svmstruct.base.answers import Violations
from svmstruct.base.errors import PluginError
from svmstruct.base.options import RUN_ONLY
from svmstruct.loading import source_files
from svmstruct.structure.shard import Shard


def portable(answer: Any, shard: Shard) -> Any:
    """A task's result, fit to send back. The function in `Violations` would bring the whole shard along."""
    if not isinstance(answer, Violations):
        return answer
    options, count = shard.structure.options, len(answer.losses)
    needed = options.get("keep_working_sets") or options.get("hard_margin")
    return answer._replace(output=(list(map(answer.output, range(count))) if needed else [None] * count).__getitem__)


class Parcel(NamedTuple):
    sources: list[tuple[str, bytes]]
    shard: bytes

    @classmethod
    def of(cls, shard: Shard) -> Parcel:
        structure = copy.copy(shard.structure)
        structure.options = structure.options.replace(**dict.fromkeys(RUN_ONLY))
        try:
            return cls(
                list(source_files.file_sources.values()),
                cloudpickle.dumps(Shard(structure, shard.examples, shard.first)),
            )
        except (pickle.PicklingError, TypeError) as error:
            raise PluginError(f"the plugin or its examples cannot be sent to other processes: {error}") from None

    def open(self) -> Shard:
        for location, source in self.sources:
            if source_files.module_name(location, source).encode() in self.shard:
                source_files.run_source(location, source)
        return pickle.loads(self.shard)
