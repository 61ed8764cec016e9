"""Where an encoder is: on the Hugging Face hub, or in a folder that this machine remembers and a model does not."""

from __future__ import annotations

import contextlib
import functools
import json
import logging
import os
from pathlib import Path

from svmstruct import InputError
from svmstruct.blocks import import_extra
from svmstruct_pretrained.cache import cache_folder

log = logging.getLogger("svmstruct")
# Weights, settings and vocabularies. Neither code nor pickles are ever fetched.
_WANTED = ["model*.safetensors", "*.json", "vocab.txt", "merges.txt", "*.model"]
_VOCABULARIES = ["tokenizer.json", "vocab.txt", "merges.txt", "*.model"]
# For copies of a model within this process, even where the cache cannot be written.
_folders: dict[str, str] = {}


def first_line(error: Exception) -> str:
    return f"{str(error).strip().partition(chr(10))[0]:.200}"


def has_weights(folder: str) -> bool:
    return any(Path(folder).glob("model*.safetensors"))


def _is_complete(folder: Path) -> bool:
    """Another program may have fetched only the weights, or only the tokeniser, or may have been interrupted."""
    needed = {"config.json", "tokenizer_config.json", "model.safetensors"}
    if (index := folder / "model.safetensors.index.json").exists():
        needed = needed - {"model.safetensors"} | set(json.loads(index.read_bytes())["weight_map"].values())
    has_vocabulary = any(any(folder.glob(pattern)) for pattern in _VOCABULARIES)
    return has_vocabulary and all((folder / name).exists() for name in needed)


def locate(name: str, revision: str | None) -> str:
    """The encoder's folder, which is downloaded if need be."""
    if os.path.isdir(name):
        return name
    if os.path.isabs(name) or name.startswith("."):
        raise InputError(f"the encoder's folder {name} does not exist; say where it is with --encoder")
    hub = import_extra("huggingface_hub", "encoder")
    fetch = functools.partial(
        hub.snapshot_download, name, revision=revision, allow_patterns=_WANTED, ignore_patterns="*/*"
    )
    with contextlib.suppress(OSError, ValueError):
        if _is_complete(Path(folder := fetch(local_files_only=True))):
            return str(folder)
    log.warning("downloading the encoder %s from %s", name, hub.constants.ENDPOINT)
    try:
        return str(fetch())
    except Exception as error:  # the hub's clients differ in what they raise
        raise InputError(
            f"the encoder {name} is no folder, and cannot be downloaded ({first_line(error)}); check its name, or "
            f"fetch it on another machine with `hf download {name} --local-dir FOLDER` and give --encoder FOLDER"
        ) from None


def _note(checksum: str) -> Path:
    return cache_folder() / "encoders" / checksum


def remembered_folders(checksum: str) -> list[str]:
    """The folders that have held these weights, the latest first."""
    found = [_folders[checksum]] if checksum in _folders else []
    with contextlib.suppress(OSError):
        found += map(os.fsdecode, reversed(_note(checksum).read_bytes().splitlines()))
    return found


def remember_folder(checksum: str, folder: str) -> None:
    _folders[checksum] = folder = os.path.abspath(folder)
    with contextlib.suppress(OSError):  # without the note, prediction asks for --encoder
        _note(checksum).parent.mkdir(parents=True, exist_ok=True)
        with _note(checksum).open("a+b") as note:
            note.seek(0)
            if os.fsencode(folder) not in note.read().splitlines():
                note.write(os.fsencode(folder) + b"\n")
