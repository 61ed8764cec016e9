"""The hooks of `taxonomy`, where they differ from those of `multiclass`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from svmstruct import InputError, Option, Options, UsageError
from svmstruct.blocks import Array, FeatureIndex, path_or_value
from svmstruct_multiclass import ClassLoss, Multiclass
from svmstruct_tables import one_line
from svmstruct_taxonomy.parents import load_parents
from svmstruct_taxonomy.tree import TreeLoss, find_separator


class Taxonomy(Multiclass):
    """One class out of a tree of classes, for vectors, tables and documents.

    x is as for `multiclass`. y is a path such as `LOC:city` or `a/b/c`, or a node of the parent table.
    """

    def loss_options(self) -> list[Option]:
        return [
            Option("loss", default="tree", choices=("tree", "zero-one"), help="Δ; tree is half the path's length"),
            Option("separator", metavar="TEXT", help="what parts the levels of a label (default: : or /, detected)"),
            Option(
                "parents", path_or_value, metavar="FILE", names_input=True, help="the tree, as rows of child, parent"
            ),
        ]

    def new_loss(self, labels: Sequence[Any], options: Options) -> TreeLoss:
        by_distance = options.loss == "tree"
        if options.separator == "":
            raise UsageError("--separator must not be empty")
        if options.parents is None:
            return TreeLoss(separator=options.separator or find_separator(labels), is_tree_distance=by_distance)
        if options.separator is not None:
            raise UsageError("give --parents or --separator, not both")
        return TreeLoss(parents=load_parents(options.parents), is_tree_distance=by_distance)

    def load_loss(self, saved: dict[str, Any]) -> TreeLoss:
        if not isinstance(saved["separator"], str) or not saved["separator"]:
            raise InputError("its separator of labels is damaged")
        parents = load_parents(dict(saved["parents"]))
        return TreeLoss(separator=saved["separator"], parents=parents, is_tree_distance=bool(saved["is_tree_distance"]))

    def class_paths(self, labels: Sequence[Any], loss: ClassLoss) -> tuple[list[Any], Array]:
        tree = cast(TreeLoss, loss)
        absent = [str(label) for label in labels if tree.parents and one_line(label) not in tree.parents]
        if absent:
            raise InputError(f"the parent table lacks these labels: {', '.join(absent):.300}")
        nodes = FeatureIndex()
        routes = [[nodes.add(node) for node in tree.path(label)] for label in labels]
        paths = np.full((len(labels), max(map(len, routes))), -1, np.int32)
        label_at: dict[int, Any] = {}
        for number, (label, route) in enumerate(zip(labels, routes, strict=True)):
            earlier = label_at.setdefault(route[-1], label)
            if earlier != label:
                raise InputError(f"the labels {earlier!r} and {label!r} are the same node; spell them alike")
            paths[number, : len(route)] = route
        return nodes.names, paths
