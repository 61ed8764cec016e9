"""The class tree, and distances in it."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from svmstruct import InputError
from svmstruct_multiclass import ClassLoss
from svmstruct_tables import one_line
from svmstruct_taxonomy.parents import Parents, ancestry

log = logging.getLogger("svmstruct")


@dataclass
class TreeLoss(ClassLoss):
    """The tree is `parents` or, without any, what the labels spell with `separator`."""

    separator: str = ":"
    parents: Parents = field(default_factory=dict)
    is_tree_distance: bool = True

    def path(self, label: Any) -> list[str]:
        """The nodes down to the label, from below a root that has no name. It serves unseen labels too."""
        name = one_line(label)
        if not self.parents:
            steps = [step.strip() for step in name.split(self.separator) if step.strip()] or [name]
            return list(itertools.accumulate(steps, lambda above, step: above + self.separator + step))
        if name in self.parents:
            return ancestry(self.parents, name)[::-1]
        tops = [node for node, parent in self.parents.items() if parent is None]
        return [*tops, name] if len(tops) == 1 else [name]

    def __call__(self, y: Any, y_hat: Any) -> float:
        if not self.is_tree_distance:
            return super().__call__(y, y_hat)
        return len(set(self.path(y)) ^ set(self.path(y_hat))) / 2


def find_separator(labels: Sequence[Any]) -> str:
    """Whichever of ":" and "/" more labels hold."""
    colons = len([label for label in labels if ":" in str(label)])
    slashes = len([label for label in labels if "/" in str(label)])
    if colons > 0 and colons == slashes:
        raise InputError("the labels hold both : and /, so say with --separator which one parts their levels")
    separator = "/" if slashes > colons else ":"
    if colons and slashes:
        log.info("taking %s as the separator in labels; set another with --separator", separator)
    if not colons and not slashes:
        log.warning("no label is a path such as a:b or a/b, so the tree is flat; see --separator and --parents")
    return separator
