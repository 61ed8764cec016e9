"""The plugin `crfsuite`: a chain with just the weights that CRFsuite would have."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from svmstruct import Option, Options, hookimpl
from svmstruct.blocks import Array, Example, SparseRows, TextFile, bounded, check_types, offsets
from svmstruct_chain import Chain, Chains, Observed, Observer, TagSet, read_crfsuite
from svmstruct_crfsuite import upgrade
from svmstruct_crfsuite.items import Attributes, tokens_of, without_zeros

_COUNTABLE_PAIRS = 2**24


class Items:
    """The observer. In training, `pairs` holds the (attribute, tag) and the (previous tag, tag) that get a weight.

    `as_typed` says that the names in a data file count just as they are written, as they do in CRFsuite.
    """

    def __init__(self, encoder: Attributes, as_typed: bool = True, pairs: tuple[Array, Array] | None = None) -> None:
        self.encoder, self.as_typed, self.pairs = encoder, as_typed, pairs

    @property
    def sizes(self) -> tuple[int, int]:
        return self.encoder.size, 0

    def tokens(self, x: Any) -> Any:
        return tokens_of(x)

    def respell(self, x: list[Any], encoding: str) -> list[Any]:
        """Change the names in a sequence from a file to those that the model has for their bytes."""
        for place, token in enumerate(x):
            if not "".join(token).isascii():
                names = [self.encoder.spelt_as_known(name, encoding) for name in token]
                x[place] = dict(zip(names, token.values(), strict=True)) if isinstance(token, dict) else names
        return x

    def observe(self, xs: Sequence[Any]) -> Observed:
        return Observed(self.encoder.encode(xs))

    def name(self, feature: int, on_edge: bool) -> str:
        return self.encoder.name(feature)

    def with_only(self, of_tags: Array, of_pairs: Array) -> Items:
        return Items(Attributes(self.encoder.with_only(of_tags).index.names), self.as_typed)

    def save(self) -> dict[str, Any]:
        return {"kind": "items", "names": self.encoder.save()["names"], "as_typed": self.as_typed}


def _frequent_pairs(
    rows: Array, tags: Array, values: Array, shape: tuple[int, int], least: float, with_unseen: bool
) -> Array:
    """[pair, (row, tag)] for those whose values add up to at least `least`."""
    keys, size = rows.astype(np.int64) * shape[1] + tags, shape[0] * shape[1]
    if size <= _COUNTABLE_PAIRS:  # which is several times as quick as sorting
        seen = np.flatnonzero(np.bincount(keys))
        sums = np.bincount(keys, values)[seen]
    else:
        seen, places = np.unique(keys, return_inverse=True)
        sums = np.bincount(places, values)
    if with_unseen and least <= 0:
        kept = np.delete(np.arange(size), seen[sums < least])
    else:
        kept = seen[sums >= least]
    return np.column_stack(np.divmod(kept, shape[1]))


def _weighted_pairs(
    rows: SparseRows, features: int, ys: list[Any], tags: TagSet, options: Options
) -> tuple[Array, Array]:
    golds = tags.numbers(itertools.chain.from_iterable(ys))
    states = _frequent_pairs(
        rows.indices,
        np.repeat(golds, np.diff(rows.starts)),
        rows.explicit_values(),
        (features, len(tags)),
        options.min_freq,
        options.all_possible_states,
    )
    later = np.delete(np.arange(len(golds)), offsets(list(map(len, ys)))[:-1])
    steps = golds[later - 1], golds[later], np.ones(len(later))
    return states, _frequent_pairs(*steps, (len(tags), len(tags)), options.min_freq, options.all_possible_transitions)


class Crfsuite(Chain):
    """A chain with the attributes and the weights of CRFsuite.

    x has an item for each token, in any form that python-crfsuite takes.
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        """Without those that CRFsuite leaves no choice in."""
        fixed = "order", "boundary", "pairs", "unknown_tag"
        return [option for option in super().add_options() if option.name not in fixed]

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        text = "".join(f"a\tw={i}\tp=1\nb\tw={i + 1}\tp=2\n\n" for i in range(1500))
        return [(text, {}), (text, {"all_possible_states": True})]

    def input_options(self) -> list[Option]:
        return [
            Option("min_freq", bounded(float, -np.inf), 0.0, "leave out pairs that are rarer than this", metavar="N"),
            Option("all_possible_states", bool, False, "a weight for every attribute and tag, even if never seen"),
            Option("all_possible_transitions", bool, False, "a weight for every pair of tags, even if never seen"),
        ]

    def read(self, path: str, options: Options, state: Chains | None) -> Iterator[Example]:
        """In CRFsuite's format, whatever the file looks like."""
        file = TextFile(path)
        if state is None:
            yield from read_crfsuite(file, None, upgrade.method_of(options)["as_typed"])
            return
        items = cast(Items, state.observer)
        for x, y in read_crfsuite(file, state.tags.names, items.as_typed):
            yield x if file.encoding == "utf-8" else items.respell(x, file.encoding), y

    def fit_tags(self, ys: Sequence[Any], options: Options) -> TagSet:
        """In the order of their first use, which also breaks ties as CRFsuite does."""
        known = TagSet.of(ys)
        return TagSet(known.names[known.get(tag)] for tag in dict.fromkeys(itertools.chain.from_iterable(ys)))

    def fit_observer(self, examples: Sequence[Example], tags: TagSet, options: Options) -> tuple[Observer, Observed]:
        xs, ys = [tokens_of(x) for x, _ in examples], [y for _, y in examples]
        method = upgrade.method_of(options)
        encoder, rows = Attributes.fit(xs, method["by_name"])
        if list(map(len, xs)) != list(map(len, ys)):  # which the caller reports
            return Items(encoder), Observed(rows)
        pairs = _weighted_pairs(rows, encoder.size, ys, tags, options)
        return Items(encoder, method["as_typed"], pairs), Observed(without_zeros(rows))

    def listed_pairs(self, observer: Any) -> tuple[Array, Array] | None:
        pairs, observer.pairs = observer.pairs, None
        return pairs

    def load_observer(self, saved: dict[str, Any], tags: TagSet, options: Options) -> Observer:
        saved = upgrade.items(saved)
        check_types(saved, names=list[str | None], as_typed=bool)
        return Items(Attributes(saved["names"]), saved["as_typed"])
