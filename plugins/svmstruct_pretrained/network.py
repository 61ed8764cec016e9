"""Loading a transformer, safely. This and `windows` are the only code that touches PyTorch."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import import_extra
from svmstruct_pretrained.pieces import Cutter
from svmstruct_pretrained.places import first_line, has_weights, locate

_MOST_PIECES = 512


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

    def __init__(self, name: str, revision: str | None, spaces_words: bool = True) -> None:
        self.torch, transformers = import_extra("torch", "encoder"), import_extra("transformers", "encoder")
        self.folder = locate(name, revision)
        if not has_weights(self.folder):
            raise InputError(
                f"the encoder {name} has no model.safetensors; other formats can run code, and are not read"
            )
        try:
            with _quietly(transformers):
                self.tokenizer, model, report = _loaded(transformers, self.folder, spaces_words)
        except Exception as error:  # each architecture fails in its own way
            raise InputError(f"the encoder {name} cannot be loaded without running its own code, or is damaged: "
                             f"{first_line(error)}") from None  # fmt: skip
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise InputError(f"the encoder {name} lacks weights, such as {missing[0]}")
        if not self.tokenizer.is_fast or len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise InputError(f"the encoder {name} needs a tokenizer.json, which maps pieces to words")
        if not hasattr(model.config, "hidden_size") or model.main_input_name != "input_ids":
            raise InputError(f"{name} is a {type(model).__name__}, and not an encoder of texts alone")

        self.revision = None if os.path.isdir(name) else Path(self.folder).name
        self.checksum = self._checksum(model.float())
        self.width = int(model.config.hidden_size)
        self.cutter = Cutter(self.tokenizer, _most_pieces(model.config, self.tokenizer), spaces_words)
        self.device = self._best_device()
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(self.device).eval()
        self.lock = threading.Lock()  # the model uses all cores anyway

    def _best_device(self) -> str:
        if self.torch.cuda.is_available():
            return "cuda"
        return "mps" if self.torch.backends.mps.is_available() else "cpu"

    def _checksum(self, model: Any) -> str:
        """Of the values, so that a copy that was saved anew has the same. A pooler is unused, and may be random."""
        tensors = (tensor for key, tensor in model.named_parameters() if "pooler" not in key)
        digests = sorted(hashlib.sha256(tensor.detach().contiguous().numpy()).hexdigest() for tensor in tensors)
        return hashlib.sha256(json.dumps([digests, sorted(self.tokenizer.get_vocab().items())]).encode()).hexdigest()


def _loaded(transformers: Any, folder: str, spaces_words: bool) -> tuple[Any, Any, dict[str, Any]]:
    """The tokeniser, the model, and the report on its weights."""
    safely = {"trust_remote_code": False, "local_files_only": True}
    prefix = {} if spaces_words else {"add_prefix_space": True}
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **prefix, **safely)
    config = transformers.AutoConfig.from_pretrained(folder, **safely)
    lacks_decoder = any(name.endswith("EncoderModel") for name in config.architectures or ())  # as a T5 may
    kind = transformers.AutoModelForTextEncoding if lacks_decoder else transformers.AutoModel
    model, report = kind.from_pretrained(folder, use_safetensors=True, output_loading_info=True, **safely)
    return tokenizer, model, report


def _most_pieces(config: Any, tokenizer: Any) -> int:
    """Some models keep two of their positions for padding. Those without a limit have none, or -1."""
    positions = getattr(config, "max_position_embeddings", None) or -1
    limits = [tokenizer.model_max_length, positions - 2, _MOST_PIECES]
    return int(min(limit for limit in limits if limit > 0))
