"""`sm` as plain data for our model file. The weights are stored beside it."""

from __future__ import annotations

import copy
import tempfile
from collections import Counter, OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import svmapi
from svmstruct import PluginError
from svmstruct_classic.python.module import Module

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_FACTORIES = (int, float, str, list, set, dict, Counter)


def _is_plain(value: Any) -> bool:
    kind = type(value)
    if kind in (list, tuple, set, frozenset):
        return all(map(_is_plain, value))
    if kind in (dict, Counter, OrderedDict) or (kind is defaultdict and value.default_factory in _FACTORIES):
        return all(map(_is_plain, value.items()))
    if kind is np.ndarray and value.dtype == object:
        return all(map(_is_plain, value.flat))
    return kind in _SCALARS or isinstance(value, np.ndarray | np.generic) or kind.__module__.startswith("scipy.sparse")


def save(module: Module, sm: svmapi.StructModel, sparm: svmapi.Sparm) -> dict[str, Any]:
    if module.has("write_model") and module.has("read_model"):
        blank = copy.copy(sm)
        blank.svm_model = svmapi.Model(np.zeros(sm.size_psi))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            module.call("write_model", str(path), blank, sparm)
            return {"file": np.frombuffer(path.read_bytes(), np.uint8)}
    attributes = {name: value for name, value in vars(sm).items() if name != "svm_model"}
    for name, value in attributes.items():
        if not _is_plain(value):
            raise PluginError(
                f"{module.name}: sm.{name} cannot be saved, because models are not pickled. Use numbers, strings, "
                "lists, tuples, sets, dicts and arrays, or define write_model and read_model"
            )
    return {"attributes": attributes}


def restore(module: Module, saved: dict[str, Any], sparm: svmapi.Sparm) -> svmapi.StructModel:
    if "file" in saved:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            path.write_bytes(saved["file"].tobytes())
            return module.read_model(str(path), sparm)
    sm = svmapi.StructModel()
    vars(sm).update(saved["attributes"])
    return sm
