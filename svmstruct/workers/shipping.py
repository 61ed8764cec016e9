"""Sending work to another process, along with the source of any plugin files, and its answers back."""

from __future__ import annotations

import copy
import pickle
from typing import Any, NamedTuple

import numpy as np

from svmstruct.base.arrays import Array
from svmstruct.base.errors import PluginError
from svmstruct.base.options import Options, names_with_scope
from svmstruct.io.archive import pack_weights, unpack_weights
from svmstruct.loading import source_files
from svmstruct.structure.results import Violations, no_output
from svmstruct.structure.searches import Structure


def portable(answer: Any) -> Any:
    """A task's result, fit to send back. The function in `Violations` would bring the whole shard along."""
    if not isinstance(answer, Violations) or answer.output is no_output:
        return answer
    outputs = [answer.output(k) for k in range(len(answer.losses))]
    return answer._replace(output=outputs.__getitem__)


def sent_weights(w: Array) -> Any:
    """Packed where that pays. `received_weights` is the inverse."""
    return w if 2 * np.count_nonzero(w) > len(w) else pack_weights(w)


def received_weights(sent: Any) -> Array:
    return sent if isinstance(sent, np.ndarray) else unpack_weights(sent)


def portable_options(options: Options) -> Options:
    """Without those that may be large or live objects."""
    return options.replace(**dict.fromkeys(names_with_scope(options, "run")))


def portable_structure(structure: Structure) -> Structure:
    sent = copy.copy(structure)
    sent.options = portable_options(structure.options)
    return sent


class Parcel(NamedTuple):
    """A pickled value, with the location and source of each plugin file that it needs."""

    sources: list[tuple[str, bytes]]
    pickled: bytes

    @classmethod
    def of(cls, value: Any) -> Parcel:
        import cloudpickle

        try:
            pickled = cloudpickle.dumps(value)
        except (pickle.PicklingError, TypeError) as error:
            raise PluginError(f"the plugin or its examples cannot be sent to other processes: {error}") from None
        sources = list(source_files.file_sources.values())
        return cls([one for one in sources if source_files.module_name(*one).encode() in pickled], pickled)

    def open(self) -> Any:
        for location, source in self.sources:
            source_files.run_source(location, source)
        return pickle.loads(self.pickled)
