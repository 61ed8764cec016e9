"""`sm` as plain data for our model file. The weights are stored beside it."""

from __future__ import annotations

import copy
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import svmapi
from svmstruct import PluginError
from svmstruct.blocks import is_plain
from svmstruct_classic.python.module import Module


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
        if not is_plain(value):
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
