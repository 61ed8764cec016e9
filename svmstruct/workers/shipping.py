"""Sending a shard to another process, along with the source of any plugin files, and its answers back."""

from __future__ import annotations

import copy
import pickle
from typing import Any, NamedTuple

import cloudpickle

from svmstruct.base.errors import PluginError
from svmstruct.base.options import names_with_scope
from svmstruct.loading import source_files
from svmstruct.structure.results import Violations, no_output
from svmstruct.structure.shard import Shard


def portable(answer: Any) -> Any:
    """A task's result, fit to send back. The function in `Violations` would bring the whole shard along."""
    if not isinstance(answer, Violations) or answer.output is no_output:
        return answer
    outputs = [answer.output(k) for k in range(len(answer.losses))]
    return answer._replace(output=outputs.__getitem__)


class SerialisedShard(NamedTuple):
    """A pickled shard, with the location and source of each file that its plugins may come from."""

    sources: list[tuple[str, bytes]]
    pickled: bytes

    @classmethod
    def of(cls, shard: Shard) -> SerialisedShard:
        structure = copy.copy(shard.structure)
        run_only = names_with_scope(structure.options, "run")
        structure.options = structure.options.replace(**dict.fromkeys(run_only))
        try:
            pickled = cloudpickle.dumps(Shard(structure, shard.examples, shard.first))
        except (pickle.PicklingError, TypeError) as error:
            raise PluginError(f"the plugin or its examples cannot be sent to other processes: {error}") from None
        return cls(list(source_files.file_sources.values()), pickled)

    def open(self) -> Shard:
        for location, source in self.sources:
            if source_files.module_name(location, source).encode() in self.pickled:
                source_files.run_source(location, source)
        return pickle.loads(self.pickled)
