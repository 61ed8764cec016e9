"""Sending a shard to another process, along with the source of any plugin files."""

from __future__ import annotations

import pickle
from typing import NamedTuple

import cloudpickle

from svmstruct import loading
from svmstruct.errors import PluginError
from svmstruct.shard import Shard


class Parcel(NamedTuple):
    sources: list[tuple[str, bytes]]
    shard: bytes

    @classmethod
    def of(cls, shard: Shard) -> Parcel:
        try:
            return cls(list(loading.file_sources.values()), cloudpickle.dumps(shard))
        except (pickle.PicklingError, TypeError) as error:
            raise PluginError(f"the plugin or its examples cannot be sent to other processes: {error}") from None

    def open(self) -> Shard:
        for location, source in self.sources:
            if loading.module_name(location, source).encode() in self.shard:
                loading.run_source(location, source)
        return pickle.loads(self.shard)
