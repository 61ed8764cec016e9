"""Running a transformer over words or texts of any length, in windows that overlap."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from svmstruct.blocks import Array
from svmstruct_pretrained.network import Network
from svmstruct_pretrained.pieces import Window

_PIECES_PER_BATCH = 2048
_LAYERS_FOR_WORDS = 4


def _outputs(network: Network, windows: Sequence[Window], layers: int) -> Iterator[tuple[Window, Array]]:
    """Each window, and the mean of the last `layers` [piece, width]. Batches have windows of like length."""
    waiting = sorted(windows, key=lambda window: -len(window.pieces))
    while waiting and (longest := len(waiting[0].pieces)):
        count = max(_PIECES_PER_BATCH // longest, 1)
        batch, waiting = waiting[:count], waiting[count:]
        pieces, is_real = np.zeros((2, len(batch), longest), np.int64)
        for row, window in enumerate(batch):
            pieces[row, : len(window.pieces)], is_real[row, : len(window.pieces)] = window.pieces, 1
        inputs = {"input_ids": pieces, "attention_mask": is_real}
        with network.torch.inference_mode():
            tensors = {name: network.torch.from_numpy(array).to(network.device) for name, array in inputs.items()}
            states = network.model(**tensors, output_hidden_states=True).hidden_states
            means = network.torch.stack(states[-layers:]).mean(0).cpu().numpy()
        for row, window in enumerate(batch):
            yield window, means[row, : len(window.pieces)]


def word_vectors(network: Network, sentences: Sequence[Sequence[str]]) -> list[Array]:
    """[word, width] for each. A word gets its first piece, from the window that shows most on both sides of it."""
    cut = network.cutter.windows(sentences, overlap=network.cutter.most_pieces // 4)
    vectors = [np.zeros((len(words), network.width), np.float32) for words in sentences]
    best_margins = [np.full(len(words), -1) for words in sentences]
    for window, states in _outputs(network, cut, _LAYERS_FOR_WORDS):
        sentence = window.item
        words, places = np.unique(np.array(window.words, np.int64), return_index=True)
        words, places = words[words >= 0], places[words >= 0]
        margins = np.minimum(places, len(states) - 1 - places)
        is_better = margins > best_margins[sentence][words]
        best_margins[sentence][words[is_better]] = margins[is_better]
        vectors[sentence][words[is_better]] = states[places[is_better]]
    return vectors


def text_vectors(network: Network, texts: Sequence[str]) -> list[Array]:
    """[1, width] for each: the mean of the last layer over all its pieces."""
    cut = network.cutter.windows(texts, overlap=0)
    sums, counts = np.zeros((len(texts), 1, network.width), np.float32), np.zeros((len(texts), 1, 1), np.float32)
    for window, states in _outputs(network, cut, layers=1):
        sums[window.item] += states.sum(axis=0)
        counts[window.item] += len(states)
    return list(sums / np.maximum(counts, 1))
