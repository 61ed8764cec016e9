"""Opening a model that CRFsuite wrote."""

from __future__ import annotations

import dataclasses
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from svmstruct import InputError, Model
from svmstruct.blocks import Array, import_extra
from svmstruct_chain import ChainWeights, WeightTable
from svmstruct_crfsuite.items import Attributes
from svmstruct_crfsuite.plugin import Items

MAGIC, KIND = b"lCRF", b"FOMC"  # a first-order Markov chain
_HEADER = np.dtype(
    [("magic", "S4"), ("size", "<u4"), ("kind", "S4")]
    + [(name, "<u4") for name in ("version", "unused", "tags", "attributes", "first_weight")]
)
WEIGHT = np.dtype([("is_transition", "<u4"), ("source", "<u4"), ("tag", "<u4"), ("value", "<f8")])
_DUMP = "import sys, pycrfsuite; tagger = pycrfsuite.Tagger(); tagger.open(sys.argv[1]); tagger.dump(sys.argv[2])"
_MOST_SECONDS = 120


def _damaged(cause: str) -> InputError:
    return InputError(f"this CRFsuite model is damaged: {cause}")


def read_if_crfsuite(path: str) -> Model | None:
    """For `svmstruct convert`, `classify` and `load`."""
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            return None
    content = Path(path).read_bytes()
    if len(content) < _HEADER.itemsize:
        raise _damaged("it ends within its header")
    header = np.frombuffer(content, _HEADER, 1)[0]
    if header["kind"] != KIND:
        raise InputError("this CRFsuite model is not a first-order chain")
    if header["size"] != len(content):
        raise _damaged(f"it should have {header['size']:,} bytes, but has {len(content):,}")
    weights, dump = _weights(content, int(header["first_weight"])), _dump(path)
    tags, names = _names(dump, "LABELS", int(header["tags"])), _names(dump, "ATTRIBUTES", int(header["attributes"]))
    try:
        spelt = [tag.decode() for tag in tags]
    except UnicodeDecodeError as error:
        raise InputError(f"this CRFsuite model has a tag that is not UTF-8: {error.object!r:.40}") from None
    return _model(spelt, [name.decode(errors="backslashreplace") for name in names], weights)


def _weights(content: bytes, first: int) -> Array:
    """Read from the file itself, since the dump rounds them to six decimals. They follow a name, a size and a count."""
    count = int.from_bytes(content[first + 8 : first + 12], "little")
    if content[first : first + 4] != b"FEAT" or first + 12 + count * WEIGHT.itemsize > len(content):
        raise _damaged("its weights are missing")
    return np.frombuffer(content, WEIGHT, count, first + 12)


def _dump(path: str) -> bytes:
    """CRFsuite checks little and crashes on a damaged file, so it runs in a process of its own."""
    import_extra("pycrfsuite", "crfsuite")
    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "dump")
        try:
            subprocess.run(
                [sys.executable, "-c", _DUMP, path, dump], capture_output=True, check=True, timeout=_MOST_SECONDS
            )
        except subprocess.SubprocessError:
            raise _damaged("CRFsuite itself cannot read it") from None
        return dump.read_bytes()


def _names(dump: bytes, section: str, count: int) -> list[bytes]:
    """Each name is cut out between its own number and the next, since it may hold spaces and line breaks."""
    heading = f"\n{section} = {{".encode()
    try:
        at, names = dump.index(heading) + len(heading), []
        for number in range(count):
            first = at + len(f"\n  {number:5d}: ")
            at = dump.index(b"\n  %5d: " % (number + 1) if number + 1 < count else b"\n}\n\n", first)
            names.append(dump[first:at])
    except ValueError:
        raise _damaged(f"some of its {section.lower()} are missing") from None
    return names


def _model(tags: list[str], names: list[str], weights: Array) -> Model:
    if len(tags) < 2:
        raise InputError(f"a model needs at least two tags, but this one has {len(tags)}")
    if len(set(names)) < len(names) or len(set(tags)) < len(tags):
        raise _damaged("some of its labels or attributes are repeated")
    sources = np.where(weights["is_transition"], len(tags), len(names))
    is_sound = (weights["is_transition"] <= 1) & (weights["source"] < sources) & (weights["tag"] < len(tags))
    if not (is_sound & np.isfinite(weights["value"])).all():
        raise _damaged("a weight is out of range")

    def table(sources: Array, own: Array) -> WeightTable:
        return WeightTable(np.column_stack([sources, own["tag"]]).astype(np.int64), own["value"])

    encoder, numbers = Attributes.in_order(names)
    of_states, of_steps = (weights[weights["is_transition"] == kind] for kind in (0, 1))
    states, transitions = table(numbers[of_states["source"]], of_states), table(of_steps["source"], of_steps)
    chain = ChainWeights(tags, encoder, states, None, [transitions], boundary=False).to_model()
    model = Model.assemble("crfsuite", dataclasses.replace(chain.state, observer=Items(encoder)), chain.w, beam=0)
    model.summary["probabilistic"] = True  # CRFsuite gives probabilities whichever way it was trained
    return model
