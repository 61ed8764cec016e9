"""Running a transformer over words or texts of any length, in windows that overlap."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct.blocks import Array
from svmstruct_pretrained.network import Network

_PIECES_PER_BATCH = 2048
_LAYERS_FOR_WORDS = 4


def _outputs(network: Network, windows: Sequence[Sequence[int]], layers: int) -> Iterator[tuple[int, Array]]:
    """Each window's number, and the mean of the last `layers` [piece, width]. Batches have windows of like length."""
    order = sorted(range(len(windows)), key=lambda number: -len(windows[number]))
    while order and (longest := len(windows[order[0]])):
        count = max(_PIECES_PER_BATCH // longest, 1)
        batch, order = order[:count], order[count:]
        pieces, is_real = np.zeros((2, len(batch), longest), np.int64)
        for row, number in enumerate(batch):
            pieces[row, : len(windows[number])], is_real[row, : len(windows[number])] = windows[number], 1
        inputs = {"input_ids": pieces, "attention_mask": is_real}
        with network.torch.inference_mode():
            tensors = {name: network.torch.from_numpy(array).to(network.device) for name, array in inputs.items()}
            states = network.model(**tensors, output_hidden_states=True).hidden_states
            means = network.torch.stack(states[-layers:]).mean(0).cpu().numpy()
        for row, number in enumerate(batch):
            yield number, means[row, : len(windows[number])]


def _cut(network: Network, items: Sequence[Any], overlap: int) -> Any:
    return network.tokenizer(
        items,
        is_split_into_words=not isinstance(items[0], str),
        truncation=True,
        max_length=network.most_pieces,
        stride=overlap,
        return_overflowing_tokens=True,
    )


def word_vectors(network: Network, sentences: Sequence[Sequence[str]]) -> list[Array]:
    """[word, width] for each. A word gets its first piece, from the window that shows most on both sides of it."""
    cut = _cut(network, [list(words) for words in sentences], overlap=network.most_pieces // 4)
    vectors = [np.zeros((len(words), network.width), np.float32) for words in sentences]
    best_margins = [np.full(len(words), -1) for words in sentences]
    for window, states in _outputs(network, cut["input_ids"], _LAYERS_FOR_WORDS):
        sentence = cut["overflow_to_sample_mapping"][window]
        words, places = np.unique([-1 if word is None else word for word in cut.word_ids(window)], return_index=True)
        words, places = words[words >= 0], places[words >= 0]
        margins = np.minimum(places, len(states) - 1 - places)
        is_better = margins > best_margins[sentence][words]
        best_margins[sentence][words[is_better]] = margins[is_better]
        vectors[sentence][words[is_better]] = states[places[is_better]]
    return vectors


def text_vectors(network: Network, texts: Sequence[str]) -> list[Array]:
    """[1, width] for each: the mean of the last layer over all its pieces."""
    cut = _cut(network, list(texts), overlap=0)
    sums, counts = np.zeros((len(texts), 1, network.width), np.float32), np.zeros((len(texts), 1, 1), np.float32)
    for window, states in _outputs(network, cut["input_ids"], layers=1):
        text = cut["overflow_to_sample_mapping"][window]
        sums[text] += states.sum(axis=0)
        counts[text] += len(states)
    return list(sums / np.maximum(counts, 1))
