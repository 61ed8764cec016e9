"""Dense features of tokens, which come as one matrix for each sentence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError, UsageError
from svmstruct.blocks import Array
from svmstruct_pretrained import Pretrained
from svmstruct_words.sentences import Sentence


def tokens_of(sentence: Sentence) -> list[Any]:
    """As users' functions get them: words, or tuples if there are further columns."""
    return list(zip(sentence.words, *sentence.columns, strict=True)) if sentence.columns else list(sentence.words)


class Matrices:
    """The columns of `Sentence.extra`, those of the user's `function`, and last the `pretrained` ones.

    A width of 0 leaves a source out.
    """

    def __init__(self, function: Callable[[list[Any]], Any] | None) -> None:
        self.function = function
        self.extra_width = self.function_width = 0
        self.pretrained: Pretrained | None = None

    @property
    def size(self) -> int:
        return self.extra_width + self.function_width + (self.pretrained.size if self.pretrained else 0)

    def name(self, feature: int) -> str:
        if self.pretrained and feature >= self.extra_width + self.function_width:
            return self.pretrained.name(feature - self.extra_width - self.function_width)
        return f"extra={feature}" if feature < self.extra_width else f"sentence={feature - self.extra_width}"

    def fit(self, sentences: Sequence[Sentence], encoder: Any, vectors: Any, as_before: bool) -> list[Array]:
        """`extra` is taken here only if it is a numeric matrix of one width throughout."""
        widths = {_width(sentence.extra) for sentence in sentences if sentence.words}
        self.extra_width = widths.pop() if len(widths) == 1 else 0
        if encoder is None and vectors is None:
            return self._beside(sentences, [])
        self.pretrained, matrices = Pretrained.fit(_word_lists(sentences), encoder, vectors, as_before)
        return self._beside(sentences, matrices)

    def load_widths(self, widths: list[int]) -> None:
        if not all(isinstance(width, int) and width >= 0 for width in widths):
            raise InputError("its numbers of dense features are out of range")
        self.extra_width, self.function_width = widths
        if self.function is not None and not self.function_width:
            raise UsageError("the model was trained without --sentence-features")

    def encode(self, sentences: Sequence[Sentence]) -> list[Array]:
        """A matrix for each sentence that has words."""
        if self.function_width and self.function is None:
            raise UsageError("the model was trained with --sentence-features, so give that function again")
        return self._beside(sentences, self.pretrained.encode(_word_lists(sentences)) if self.pretrained else [])

    def _beside(self, sentences: Sequence[Sentence], pretrained: list[Array]) -> list[Array]:
        if not self.extra_width and self.function is None:
            return pretrained
        own = [self._of(sentence) for sentence in sentences if sentence.words]
        return [np.hstack(both) for both in zip(own, pretrained, strict=True)] if pretrained else own

    def _of(self, sentence: Sentence) -> Array:
        parts = []
        if self.extra_width:
            parts.append(_checked(sentence.extra, sentence, self.extra_width, "extra must be"))
        if self.function is not None:
            answer = self.function(tokens_of(sentence))
            matrix = _checked(answer, sentence, self.function_width, "--sentence-features must give")
            self.function_width = matrix.shape[1]  # in training, the first answer settles it
            parts.append(matrix.copy())  # since the function may fill the same array again
        return parts[0] if len(parts) == 1 else np.hstack(parts)


def _word_lists(sentences: Sequence[Sentence]) -> list[list[str]]:
    return [list(sentence.words) for sentence in sentences if sentence.words]


def _width(matrix: Any) -> int:
    """0 for anything but a numeric matrix."""
    return matrix.shape[1] if isinstance(matrix, np.ndarray) and matrix.ndim == 2 and matrix.dtype.kind in "biuf" else 0


def _checked(given: Any, sentence: Sentence, width: int, demand: str) -> Array:
    """A `width` of 0 allows any."""
    try:
        matrix = np.asarray(given)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if not _width(matrix):
        found = f"{given!r:.40}"
    elif matrix.shape != (len(sentence), width or matrix.shape[1]):
        found = f"one of {matrix.shape[0]} × {matrix.shape[1]}"
    elif not np.isfinite(matrix).all():
        found = "one with NaN or infinity"
    else:
        return matrix
    wanted = f"a matrix of {len(sentence)} × {width or 'any number of'} finite numbers"
    raise InputError(f"{demand} {wanted} for {' '.join(sentence.words)!r:.60}, not {found}", line=sentence.line)
