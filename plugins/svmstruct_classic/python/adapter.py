"""An SVM-python module as a plugin."""

from __future__ import annotations

import enum
import io
import logging
import math
import numbers
import shlex
import types
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import svmapi
from svmstruct import Constraint, Option, Options, PluginError, hookimpl
from svmstruct.blocks import Array, bounded
from svmstruct_classic.python import saving
from svmstruct_classic.python.module import REQUIRED, Module

log = logging.getLogger("svmstruct")
Sample = Sequence[tuple[Any, Any]]
# Up to this length, an array is quicker to make than a scipy vector.
_LONGEST_DENSE = 10_000


class _Empty(enum.Enum):
    """The module's empty label, None, which a hook cannot answer with."""

    LABEL = "None"


def _label(y: Any) -> Any:
    return None if y is _Empty.LABEL else y


class State(NamedTuple):
    """With `root_of_loss`, margins are √Δ. With `one_slack`, the examples own slack id 1 alone."""

    sm: svmapi.StructModel
    sparm: svmapi.Sparm
    root_of_loss: bool = False
    one_slack: bool = False
    hard_margin: bool = False

    def at(self, w: Any) -> svmapi.StructModel:
        self.sm.svm_model = svmapi.Model(w)
        return self.sm


def new_model(module: Module, sample: Sample, sparm: svmapi.Sparm) -> svmapi.StructModel:
    sm = svmapi.StructModel()
    module.call("init_model", sample, sm, sparm)
    size: Any = sm.size_psi
    if not isinstance(size, numbers.Integral) or int(size) < 1:
        raise PluginError(f"{module.name}: init_model must set sm.size_psi to a whole number above 0, not {size!r}")
    sm.size_psi = int(size)
    sm.svm_model = svmapi.Model(np.zeros(sm.size_psi))
    return sm


def why_inexact(module: Module, state: State) -> str | None:
    """Why the module's search may miss the most violated label of this formulation, or None."""
    rescales_slack = state.sparm.loss_type == 1
    search = module.search(rescales_slack)
    if search == "classify_example":
        return "classify_example stands in for find_most_violated_constraint, and it ignores the loss"
    if not module.has("loss"):  # Δ is 0 or 1, so every formulation has the same most violated label
        return None
    if state.hard_margin:
        return f"the hard margin ignores the loss, but {search} does not"
    if state.root_of_loss or (rescales_slack and state.sparm.slack_norm == 2):
        return f"-p 2 uses the root of the loss, but {search} uses the loss itself"
    if rescales_slack and not search.endswith("_slack"):
        return f"{search} may be written for margin rescaling; name it {search}_slack if it serves -o 1"
    return None


class ModuleHooks:
    """A module written for SVM-python."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._sparm: svmapi.Sparm | None = None

    def _training_sparm(self, options: Options) -> svmapi.Sparm:
        """One object for the run, since read_examples may leave attributes on it for init_model."""
        if self._sparm is None:
            settings = {
                "c": options.get("C") or 0.0,
                "epsilon": options.get("epsilon") or 0.0,
                "slack_norm": options.get("slack_norm", 1),
                "loss_type": 1 if options.get("rescaling") == "slack" or options.get("hard_margin") else 2,
            }
            argv = shlex.split(options.module_args)
            sparm = svmapi.Sparm(
                argv, loss_function=options.loss_function, newconstretrain=100, ccache_size=5, **settings
            )
            self._module.call("parse_parameters", sparm)
            for name, value in settings.items():
                if getattr(sparm, name) != value:
                    log.warning("%s sets sparm.%s, which only svm_python_learn obeys", self._module.name, name)
                    setattr(sparm, name, value)
            self._sparm = sparm
        return self._sparm

    def _vector(self, parts: Any, size: int, function: str) -> Any:
        try:
            document = svmapi.Document(parts)
        except TypeError:
            raise PluginError(f"{self._module.name}: {function} must give Sparse vectors, not {parts!r:.60}") from None
        indices = np.array([index for part in document for index, _ in part], np.int64)
        values = np.array([part.factor * value for part in document for _, value in part], np.float64)
        if indices.max(initial=0) >= size:
            raise PluginError(
                f"{self._module.name}: {function} has the index {indices.max()}, "
                f"but indices start at 0 and sm.size_psi is {size}"
            )
        if size <= _LONGEST_DENSE:
            return np.bincount(indices, values, size)
        from scipy.sparse import coo_array

        return coo_array((values, (indices,)), shape=(size,))

    def _search(self, state: State, w: Array, x: Any, y: Any, rescales_slack: bool) -> Any:
        search = self._module.search(rescales_slack)
        given = (x,) if search == "classify_example" else (x, y)
        # `svmstruct check` tries both oracles on one state, and a general search tells them apart by this field.
        chosen, state.sparm.loss_type = state.sparm.loss_type, 1 if rescales_slack else 2
        try:
            found = self._module.call(search, *given, state.at(w), state.sparm)
        finally:
            state.sparm.loss_type = chosen
        return y if found is None else found

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            Option("loss_function", bounded(int, 0), 0, "sparm.loss_function", metavar="N"),
            Option("module_args", str, "", "sparm.argv, as in --module-args='--order 2'", metavar="FLAGS"),
            Option("classify_args", str, "", "for parse_parameters_classify", stage="classify", metavar="FLAGS"),
        ]

    @hookimpl
    def read_examples(self, path: str, options: Options, state: State | None) -> Sample:
        return self._module.read_examples(path, self._training_sparm(options) if state is None else state.sparm)

    @hookimpl
    def init_state(self, examples: Sample, options: Options) -> State:
        sparm = self._training_sparm(options)
        sm = new_model(self._module, tuple(examples), sparm)
        return State(sm, sparm, one_slack=bool(options.get("one_slack")), hard_margin=bool(options.get("hard_margin")))

    @hookimpl
    def psi_size(self, state: State) -> int:
        return state.sm.size_psi

    @hookimpl
    def psi(self, state: State, x: Any, y: Any) -> Any:
        return self._vector(self._module.call("psi", x, _label(y), state.sm, state.sparm), state.sm.size_psi, "psi")

    @hookimpl
    def loss(self, state: State, y: Any, y_hat: Any) -> float:
        loss = float(self._module.call("loss", y, _label(y_hat), state.sparm))
        return math.sqrt(loss) if state.root_of_loss and loss > 0 else loss

    @hookimpl
    def predict(self, state: State, w: Array, x: Any) -> Any:
        y = self._module.call("classify_example", x, state.at(w), state.sparm)
        return _Empty.LABEL if y is None else y

    @hookimpl
    def most_violated(self, state: State, w: Array, x: Any, y: Any) -> Any:
        return self._search(state, w, x, y, False)

    @hookimpl
    def most_violated_slack(self, state: State, w: Array, x: Any, y: Any) -> Any:
        return self._search(state, w, x, y, True)

    @hookimpl
    def inexact(self, state: State) -> bool:
        return why_inexact(self._module, state) is not None

    @hookimpl
    def initial_constraints(self, state: State, examples: Sample) -> Iterator[Constraint]:
        taken = 1 if state.one_slack else len(examples)
        for document, rhs in self._module.call("init_constraints", tuple(examples), state.sm, state.sparm) or ():
            if 1 <= document.slackid <= taken:
                raise PluginError(
                    f"{self._module.name}: init_constraints uses slack id {document.slackid}, which belongs to an "
                    f"example, and a constraint cannot share an example's slack here; use ids above {taken}"
                )
            # Scaling a constraint scales its slack, and so the cost.
            scale = document.costfactor ** (1 / state.sparm.slack_norm)
            a = self._vector(document, state.sm.size_psi, "init_constraints")
            yield Constraint(a * scale, rhs * scale, document.slackid)

    @hookimpl
    def save_state(self, state: State) -> Any:
        return saving.save(self._module, state.sm, state.sparm)

    @hookimpl
    def load_state(self, saved: Any, options: Options) -> State:
        words = shlex.split(options.get("classify_args", ""))
        for name, value in zip(words[::2], words[1::2], strict=False):
            self._module.call("parse_parameters_classify", name, value)
        sparm = svmapi.Sparm()
        return State(saving.restore(self._module, saved, sparm), sparm)

    @hookimpl
    def write_predictions(self, state: State, predictions: Sequence[Any]) -> list[str]:
        text = io.StringIO()
        for y in predictions:
            self._module.call("write_label", text, _label(y))
        return [text.getvalue()]


def adapt(module: types.ModuleType) -> ModuleHooks | None:
    """The hooks for a module, or None if it is not written for SVM-python."""
    wrapped = Module(module)
    if not wrapped.has("init_model"):
        return None
    wrapped.require(*REQUIRED)
    hooks = ModuleHooks(wrapped)
    # A module with a search for one rescaling only does not claim the other, so `check` does not hold it to that.
    for hook, slack in (("most_violated", False), ("most_violated_slack", True)):
        if wrapped.search(slack) == "classify_example" != wrapped.search(not slack):
            setattr(hooks, hook, None)
    return hooks
