"""Scoring dependency trees."""

from collections.abc import Sequence

from svmstruct import Scorer


class AttachmentScorer(Scorer):
    """`uas` is the share of words, punctuation included, that get the right head."""

    words = right = 0

    def add(self, y: Sequence[int], y_hat: Sequence[int]) -> None:
        self.words += len(y)
        self.right += sum(head == guess for head, guess in zip(y, y_hat, strict=True))

    def metrics(self) -> dict[str, float]:
        return {"uas": self.right / self.words, "words": self.words}
