"""What `classify` says about one sequence, before a plugin writes it in its own format."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from svmstruct import Options, UsageError
from svmstruct.blocks import Array, read_lines
from svmstruct_chain.chains import Chains, Tags
from svmstruct_chain.probabilities import Posterior

_RANK = re.compile(r"# rank = (?P<rank>\d+) score = ")


class Answer(NamedTuple):
    """The tags of the sequence with this `number`, from 0, and perhaps figures about them."""

    number: int
    tags: Tags
    figures: dict[str, float] | None = None
    posterior: Posterior | None = None

    @property
    def comment(self) -> str:
        return " ".join(f"{name} = {value:.6g}" for name, value in (self.figures or {}).items())

    def columns(self) -> Sequence[str]:
        """What follows each tag on its line."""
        if self.posterior is None:
            return [""] * len(self.tags)
        return [f"\t{marginal:.6g}" for marginal in self.posterior.of_tags(self.tags)]


def answers(state: Chains, w: Array | None, x: Any, best: Answer, options: Options) -> Iterator[Answer]:
    """`best` alone, or what --k-best and --probabilities make of it."""
    if not options.k_best and not options.probabilities:
        yield best
        return
    if w is None:
        raise UsageError("with a psi of your own, --k-best and --probabilities need your own write_predictions")
    (block,) = state.scored(w, [(x, best.tags)])
    posterior = Posterior(state, w, x) if options.probabilities else None
    if options.k_best:
        (ranked,) = state.k_best(block, options.k_best)
    else:
        ranked = [(best.tags, float(block.gold_scores()[0]))]
    for rank, (tags, score) in enumerate(ranked, 1):
        figures = {"rank": rank, "score": score} if options.k_best else {}
        if posterior is not None:
            figures["probability"] = math.exp(min(score - posterior.log_z, 0.0))
        yield Answer(best.number, tags, figures, posterior)


def read_best_tags(path: str, separator: str | None) -> Iterator[str]:
    """The tags of written answers, without comments, probabilities, and what --k-best ranked second or lower."""
    is_best = True
    for _, line in read_lines(path):
        if comment := _RANK.match(line):
            is_best = comment["rank"] == "1"
        if is_best and line.strip() and not line.startswith("# "):
            yield line.split(separator)[0].strip()
