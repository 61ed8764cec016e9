"""Finding and loading a transformer, safely. This and `windows` are the only code that touches PyTorch."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import logging
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import import_extra

log = logging.getLogger("svmstruct")
# Weights, settings and vocabularies. Neither code nor pickles are ever fetched.
_WANTED = ["model*.safetensors", "*.json", "vocab.txt", "merges.txt", "*.model"]
_MOST_PIECES = 512


def _extra(module: str) -> Any:
    return import_extra(module, "encoder")


def _has_weights(folder: str) -> bool:
    return any(Path(folder).glob("model*.safetensors"))


def locate(name: str, revision: str | None) -> str:
    """The encoder's folder, which is downloaded if need be."""
    if os.path.isdir(name):
        return name
    if os.path.isabs(name) or name.startswith("."):
        raise InputError(f"the encoder's folder {name} does not exist; say where it is with --encoder")
    hub = _extra("huggingface_hub")
    fetch = functools.partial(
        hub.snapshot_download, name, revision=revision, allow_patterns=_WANTED, ignore_patterns="*/*"
    )
    with contextlib.suppress(OSError, ValueError):
        if _has_weights(folder := fetch(local_files_only=True)):
            return str(folder)
    log.warning("downloading the encoder %s from %s", name, hub.constants.ENDPOINT)
    try:
        return str(fetch())
    except Exception as error:  # the hub's clients differ in what they raise
        raise InputError(
            f"the encoder {name} is no folder, and cannot be downloaded ({_first_line(error)}); check its name, or "
            f"fetch it on another machine with `hf download {name} --local-dir FOLDER` and give --encoder FOLDER"
        ) from None


def _first_line(error: Exception) -> str:
    return f"{str(error).strip().partition(chr(10))[0]:.200}"


@contextlib.contextmanager
def _quietly(transformers: Any) -> Iterator[None]:
    """It reports the layers that a frozen encoder does not need, and draws progress bars."""
    logs = transformers.utils.logging
    level, had_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(level)
        if had_bars:
            logs.enable_progress_bar()


class Network:
    """A loaded encoder with its tokeniser. `revision` is the hub's commit, or None for a folder of the user's."""

    def __init__(self, name: str, revision: str | None) -> None:
        self.torch, transformers = _extra("torch"), _extra("transformers")
        folder = locate(name, revision)
        if not _has_weights(folder):
            raise InputError(
                f"the encoder {name} has no model.safetensors; other formats can run code, and are not read"
            )
        safely = {"trust_remote_code": False, "local_files_only": True}
        try:
            with _quietly(transformers):
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True, **safely)
                model, report = transformers.AutoModel.from_pretrained(
                    folder, use_safetensors=True, output_loading_info=True, **safely
                )
        except Exception as error:  # each architecture fails in its own way
            raise InputError(f"the encoder {name} cannot be loaded without running its own code, or is damaged: "
                             f"{_first_line(error)}") from None  # fmt: skip
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise InputError(f"the encoder {name} lacks weights, such as {missing[0]}")
        if not self.tokenizer.is_fast or len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise InputError(f"the encoder {name} needs a tokenizer.json, which maps pieces to words")

        self.revision = None if os.path.isdir(name) else Path(folder).name
        self.checksum = self._checksum(model.float())
        self.width = int(model.config.hidden_size)
        # Some models keep two of their positions for padding.
        positions = getattr(model.config, "max_position_embeddings", _MOST_PIECES + 2) - 2
        self.most_pieces = int(min(self.tokenizer.model_max_length, positions, _MOST_PIECES))
        self.device = self._best_device()
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(self.device).eval()
        self.lock = threading.Lock()  # a tokeniser serves one thread at a time, and the model uses all cores anyway

    def _best_device(self) -> str:
        if self.torch.cuda.is_available():
            return "cuda"
        return "mps" if self.torch.backends.mps.is_available() else "cpu"

    def _checksum(self, model: Any) -> str:
        """Of the values, so that a copy that was saved anew has the same. A pooler is unused, and may be random."""
        tensors = (tensor for key, tensor in model.named_parameters() if "pooler" not in key)
        digests = sorted(hashlib.sha256(tensor.detach().contiguous().numpy()).hexdigest() for tensor in tensors)
        return hashlib.sha256(json.dumps([digests, sorted(self.tokenizer.get_vocab().items())]).encode()).hexdigest()
