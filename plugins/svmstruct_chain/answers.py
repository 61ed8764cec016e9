"""What `classify` says about one sequence, before a plugin writes it in its own format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from svmstruct import Options
from svmstruct.blocks import Array
from svmstruct_chain.chains import Chains, Tags


class Answer(NamedTuple):
    """The tags of the sequence with this `number`, from 0, and perhaps figures about them."""

    number: int
    tags: Tags
    figures: dict[str, float] | None = None

    @property
    def comment(self) -> str:
        return " ".join(f"{name} = {value:.6g}" for name, value in (self.figures or {}).items())

    def columns(self) -> Sequence[str]:
        """What follows each tag on its line."""
        return [""] * len(self.tags)


def answers(state: Chains, w: Array, x: Any, best: Answer, options: Options) -> Iterator[Answer]:
    if not options.k_best:
        yield best
        return
    for rank, (tags, score) in enumerate(state.k_best(w, state.pack([(x, None)]), 0, options.k_best), 1):
        yield Answer(best.number, tags, {"rank": rank, "score": score})
