"""The whole plugin API.

A plugin is a module, a single file or an object whose functions are marked with `svmstruct.hookimpl`. Each function
names only the arguments that it needs. There are two ways to give a structure: `parts`, `chosen` and `decode`, each of
which has a batch form; or `psi`, with either `outputs` or `predict` and the oracle of the chosen formulation. Files
need `read_examples`. All else is optional.

x and y are any objects. `w` and `state` are read-only. A hook that returns None asks the plugin below it, so None is
never an output. When plugins are layered, a search is ignored if it lies below the topmost `psi` or `loss` that it
depends on.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from svmstruct.base.answers import Constraint, Found, Parts, PartsBatch
    from svmstruct.base.arrays import Array, Example
    from svmstruct.base.options import Option, Options
    from svmstruct.base.scores import Scorer

hookspec = pluggy.HookspecMarker("svmstruct")
hookimpl = pluggy.HookimplMarker("svmstruct")


# The structure


@hookspec(firstresult=True)
def read_examples(path: str, options: Options, state: Any) -> Iterable[Example]:
    """The (x, y) pairs in a file. y is None when unlabelled; `state` is None in training.

    Yield them one by one and `classify` streams. Raise `svmstruct.InputError(cause, path, line)` for bad input.
    """


@hookspec(firstresult=True)
def convert_examples(state: Any, examples: Sequence[Example], options: Options) -> Sequence[Example]:
    """Pairs from Python, in the form that `read_examples` gives. `state` is None in training.

    Every x and y from Python passes here, in prediction too, where y is None.
    """


@hookspec(firstresult=True)
def init_state(examples: Sequence[Example], options: Options) -> Any:
    """What the plugin derives from the training data, such as labels or a grammar. It is saved with the model.

    It may be made of None, booleans, numbers, strings, lists, tuples, sets, dicts, arrays and sparse matrices;
    anything else needs `save_state` and `load_state`. `Prepared(state, data)` passes `data` to `parts_batch`.
    """


@hookspec(firstresult=True)
def psi(state: Any, x: Any, y: Any) -> Any:
    """Ψ(x, y): a 1-D array, a scipy sparse vector, or a mapping from names to values. Keep to one form.

    Names are strings, or tuples of strings and integers. With names, `w[name]` is the weight, 0.0 if unseen.
    """


@hookspec(firstresult=True)
def psi_size(state: Any) -> int:
    """The length of Ψ. Without it, the first example gives the length."""


@hookspec(firstresult=True)
def loss(state: Any, y: Any, y_hat: Any, x: Any) -> float:
    """Δ(y, y_hat) ≥ 0, with Δ(y, y) = 0. The default is 0/1, or with parts the cost of those that differ."""


# Parts. From these the framework derives `psi`, `loss`, `predict`, `most_violated` and the probabilities.


@hookspec(firstresult=True)
def parts(state: Any, x: Any) -> Mapping[str, Parts]:
    """The parts that an output for x may use, by the name of their kind."""


@hookspec(firstresult=True)
def chosen(state: Any, x: Any, y: Any) -> Mapping[str, Any]:
    """For each kind, an array with each part's label in y, or −1 if y does not use it.

    Booleans do for a kind with one label. A kind with `many` takes booleans [part, label]. A shared kind takes a list
    of the labels that y uses, each as often as it does.
    """


@hookspec(firstresult=True)
def decode(state: Any, x: Any, scores: Mapping[str, Array]) -> Any:
    """The y with the highest sum of `scores[kind][part, label]` over what it uses. The arrays may be changed.

    A search that may miss it, but knows by how much at most, returns `Bounded(y, excess)`.
    """


@hookspec(firstresult=True)
def from_chosen(state: Any, x: Any, chosen: Mapping[str, Array]) -> Any:
    """The inverse of `chosen`. Without `arcs`, it declares that each part takes its labels freely."""


@hookspec(firstresult=True)
def arcs(state: Any, x: Any, y: Any) -> Any:
    """A call of a `@svmstruct.lattice` with this example's arguments. All searches are then derived.

    A hook that names `y`, which is None in prediction, has arcs whose `g.cost`s add up to `loss`.
    """


@hookspec(firstresult=True)
def counted_loss(state: Any) -> tuple[str, Any]:
    """For a lattice, in the place of the costs: a kind, and Δ as a function of its (right, wrong, missed) cells.

    The function takes arrays. It must not rise with `right`, nor fall with `wrong` or `missed`.
    """


@hookspec(firstresult=True)
def feature_name(state: Any, kind: str, feature: int) -> str:
    """For `inspect`: the name of a column of a kind's matrix of features."""


@hookspec(firstresult=True)
def part_name(state: Any, x: Any, kind: str, part: int) -> str:
    """For `explain`: what to call a part, in the place of its kind and its number."""


@hookspec(firstresult=True)
def part_marginals(state: Any, x: Any, scores: Mapping[str, Array]) -> tuple[float, Mapping[str, Array]]:
    """For the CRF: log Z over all outputs with these scores, and for each kind the probabilities [part, label]."""


# The batch forms of those. The searches run in threads, so their kernels should release the GIL.


@hookspec(firstresult=True)
def weight_layout(state: Any) -> Any:
    """For `parts_batch`: the `Layout` of the kinds. It is asked for often, so keep it in the state."""


@hookspec(firstresult=True)
def parts_batch(state: Any, examples: Sequence[Example], prepared: Any) -> PartsBatch:
    """`parts` and `chosen` for many examples, with features that are numbered already. y is None in prediction.

    `prepared` is the `data` that `init_state` gave for these very examples, or else None.
    """


@hookspec(firstresult=True)
def decode_batch(state: Any, block: Any) -> Found:
    """`decode` for a `Block` of examples. Scores may be changed, except those of a shared kind."""


@hookspec(firstresult=True)
def oracle_batch(state: Any, block: Any, power: float | None) -> Found:
    """The most violated outputs with their losses, where the kinds' costs do not give them. Else None.

    `power` is None for margin rescaling, which is all that a hook without this argument is asked for.
    """


@hookspec(firstresult=True)
def marginals_batch(state: Any, block: Any) -> tuple[Array, Mapping[str, Array]]:
    """`part_marginals` for a `Block`, whose scores must not be changed: log Z [example], and a table for each kind.

    A shared kind has the expected counts [example, weight]. One with sparse scores has the probability of each
    entry's label, or −1 if no output can use it.
    """


@hookspec(firstresult=True)
def k_best_batch(state: Any, block: Any, k: int) -> list[Iterable[Any]]:
    """`k_best` for each example of a `Block`."""


# Search. A plugin of parts may name `scores`, which are as for `decode`, instead of `w`.


@hookspec(firstresult=True)
def outputs(state: Any, x: Any) -> Iterable[Any]:
    """Every possible y, where they are few. All other searches, and log Z, are then derived."""


@hookspec(firstresult=True)
def predict(state: Any, w: Any, x: Any) -> Any:
    """The y that maximises ⟨w, Ψ(x, y)⟩."""


@hookspec(firstresult=True)
def most_violated(state: Any, w: Any, x: Any, y: Any, scores: Any) -> Any:
    """For margin rescaling: the y′ that maximises Δ(y, y′) + ⟨w, Ψ(x, y′)⟩. It may be y itself."""


@hookspec(firstresult=True)
def most_violated_slack(state: Any, w: Any, x: Any, y: Any, power: float, scores: Any) -> Any:
    """For slack rescaling: the y′ ≠ y that maximises Δ^power · (1 − ⟨w, δΨ⟩), or y if nothing is violated.

    `power` is 1 for SVM1, ½ for SVM2 and 0 for the hard margin.
    """


@hookspec(firstresult=True)
def best_per_loss(state: Any, w: Any, x: Any, y: Any, scores: Any) -> Iterable[Any]:
    """The best-scoring output for each value of Δ. Both oracles are then derived."""


@hookspec(firstresult=True)
def k_best(state: Any, w: Any, x: Any, k: int, scores: Any) -> Iterable[Any]:
    """Up to k distinct outputs, best first. With the default loss, both oracles are then derived."""


@hookspec(firstresult=True)
def inexact(state: Any) -> bool:
    """True if the searches may miss the best output. Training then gives no certificate."""


# Hidden variables


@hookspec(firstresult=True)
def impute(state: Any, w: Any, x: Any, y: Any, scores: Any) -> Any:
    """The best-scoring output that agrees with what is observed of y, which is always the y of the data."""


@hookspec(firstresult=True)
def hidden(state: Any) -> str:
    """What the data says of the hidden part of y: "guessed", the default with `impute`; "unknown"; or "nothing"."""


# Probabilities, for log-linear learners


@hookspec(firstresult=True)
def expectation(state: Any, w: Any, x: Any) -> tuple[float, Any]:
    """log Z and the expected Ψ, in the form of `psi`, under p(y | x) = exp⟨w, Ψ(x, y)⟩ / Z."""


@hookspec(firstresult=True)
def log_partition(state: Any, w: Any, x: Any) -> float:
    """log Z alone, where that is quicker than `expectation`."""


@hookspec(firstresult=True)
def marginals(state: Any, w: Any, x: Any) -> Any:
    """The probabilities of the parts of y, in a form that suits the structure, for `Model.marginals`."""


@hookspec(firstresult=True)
def predict_by_marginals(state: Any, w: Any, x: Any) -> Any:
    """The output with the most right parts in expectation. From `outputs`, it is that with the least expected loss."""


# Options and training


@hookspec
def add_options() -> Iterable[Option]:
    """Options of `learn` and `classify`. One with the name of a lower plugin's option replaces it."""


@hookspec(firstresult=True)
def prepare_examples(examples: Sequence[Example], options: Options) -> Sequence[Example | None]:
    """The training examples as the other hooks should see them, in the same order; None leaves one out."""


@hookspec(firstresult=True)
def fits_on_sample(options: Options) -> bool:
    """True if `init_state` can take a `Sample` of the examples, so that the workers may read the files themselves.

    It then gets what must be complete from `surveyed` and `counted`. `prepare_examples` is not called.
    """


@hookspec(firstresult=True)
def default_c(state: Any) -> float:
    """The C/n to use when the user gives no C. Without it, C follows from the size of Δ and δΨ in a sample."""


@hookspec(firstresult=True)
def initial_constraints(state: Any, examples: Sequence[Example], options: Options) -> Iterable[Constraint]:
    """Constraints on w that the SVM must also meet, such as weights that must not be negative."""


@hookspec(firstresult=True)
def calibrate(state: Any, w: Any, options: Options, folds: Iterable[tuple[Any, Sequence[Example]]]) -> Any:
    """After training: a state with settings of prediction, such as a threshold, that cross-validation has chosen.

    Each of the `folds` is a model with the examples that it did not see. It is trained only when it is asked for.
    `w` is as in `write_predictions`.
    """


@hookspec
def learners() -> Iterable[Any]:
    """Ways to find w, each a `svmstruct.Learner`, chosen with `--learner NAME`."""


# Files and scores


@hookspec(firstresult=True)
def save_state(state: Any, w: Any) -> Any:
    """The state as plain data (see `init_state`).

    For a model's file there is a `w`, and the features that have no weight in it may be left out. Else it is None.
    """


@hookspec(firstresult=True)
def load_state(saved: Any, options: Options) -> Any:
    """The inverse of `save_state`. `options` are the stored ones, with those given for prediction on top."""


@hookspec(firstresult=True)
def write_predictions(
    state: Any,
    w: Any,
    xs: Sequence[Any],
    predictions: Sequence[Any],
    first: int,
    options: Options,
    marginals: Any,
    with_inputs: bool,
) -> Iterable[str]:
    """The text for a batch of predictions, with line ends; `first` examples came before.

    The default is `str(y)` on one line, with arrays whole and to full precision; a string with a line break is quoted.
    `w` is None if a plugin above this one gives Ψ, since w then has that plugin's layout. `marginals(x)` is the
    model's method of that name. `with_inputs` asks for whole examples, as `read_examples` takes them.
    """


@hookspec(firstresult=True)
def read_predictions(gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[tuple[Any, Any, Any]]]:
    """For `evaluate`, which has no model: a state that serves `loss` and `scorer`, and the (x, y, y_hat) triples."""


@hookspec(firstresult=True)
def scorer(state: Any, options: Options, w: Any) -> Scorer:
    """A fresh `Scorer`, for metrics beyond the mean loss. `w` is None where there are only predictions to score."""


@hookspec(firstresult=True)
def weight_names(state: Any, positions: Array) -> Sequence[str | tuple[str, str]]:
    """A name for each of these positions of a numbered Ψ. `inspect` groups (label, name) pairs by their label."""


@hookspec(firstresult=True)
def draw(state: Any, x: Any, y: Any, y_hat: Any, model: Any) -> Any:
    """For `classify --report`: one example, as `Html` or as text. y is None if the example has no label."""


@hookspec(firstresult=True)
def legend(state: Any, model: Any) -> Any:
    """What the marks of `draw` mean, as `Html` or as text."""


@hookspec(firstresult=True)
def samples() -> Iterable[tuple[str, Mapping[str, Any]]]:
    """For `svmstruct compile`: the texts of small training files, each with its options, that use all the kernels."""


@hookspec(firstresult=True)
def describe(state: Any) -> Mapping[str, Any]:
    """Facts for `inspect`, such as `labels`: numbers, strings and lists of them."""


@hookspec(firstresult=True)
def summarise(state: Any) -> Mapping[str, Any]:
    """Numbers and strings to add to the training summary."""


@hookspec(firstresult=True)
def amend_summary(state: Any, summary: Mapping[str, Any]) -> Mapping[str, Any]:
    """Entries that replace those of the finished summary, such as a certificate that the features cannot support."""
