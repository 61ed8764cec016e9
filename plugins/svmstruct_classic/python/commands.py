"""`svm_python_learn` and `svm_python_classify`."""

from __future__ import annotations

import io
import itertools
import logging
import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import svmapi
import svmstruct
from svmstruct import InputError, PluginError, UsageError, hookimpl
from svmstruct.blocks import atomic_write, check_outputs, guarded
from svmstruct_classic.flags import CLASSIFY, CLASSIFY_FILES, LEARN, LEARN_FILES, CommandLine, Program, flag
from svmstruct_classic.python.adapter import ModuleHooks, Sample, State, new_model, why_inexact
from svmstruct_classic.python.module import REQUIRED, Module, find_module
from svmstruct_classic.python.working_set import ConstraintSet
from svmstruct_classic.training import classify_summary, quieten, takes_root_of_loss, train

log = logging.getLogger("svmstruct")
_KERNEL_PARAMETERS = ("-d", "-g", "-s", "-r", "-u")
_FIELDS = {"-c": "c", "-e": "epsilon", "-p": "slack_norm", "-o": "loss_type", "-l": "loss_function"}
_LEARN = Program(
    "svm_python_learn",
    [
        *(option for option in LEARN if option.name != "-b"),
        flag("-w", int, 1, "the old algorithm; all have one optimum, and take the same route here", range(1, 5)),
        flag("-t", int, 0, "kernel: only 0, linear"),
        *(flag(name, str, None, "a kernel's parameter; refused") for name in _KERNEL_PARAMETERS),
    ],
    LEARN_FILES,
    "svm_python_learn --m mymodule -c 1 train.dat model",
    takes_others=True,
)
_CLASSIFY = Program(
    "svm_python_classify",
    CLASSIFY,
    CLASSIFY_FILES,
    "svm_python_classify --m mymodule test.dat model",
    takes_others=True,
)


def learn(argv: Sequence[str] | None = None) -> int:
    return guarded(lambda: _run(_LEARN, argv, "print_help", _learn))


def classify(argv: Sequence[str] | None = None) -> int:
    return guarded(lambda: _run(_CLASSIFY, argv, "print_help_classify", _classify))


def _run(
    program: Program, argv: Sequence[str] | None, helper: str, work: Callable[[Module, CommandLine], None]
) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    line = program.parse(words)
    flags = dict(itertools.pairwise(words) if line is None else line.others)
    name = flags.get("--m") or os.environ.get("SVMPYTHON_MODULE")
    if line is not None:
        quieten(line)
        work(find_module(name or "svmstruct"), line)
        return
    print(program.help(), end="\n\n")
    if name or os.path.isfile("svmstruct.py"):
        find_module(name or "svmstruct").call(helper)
    else:
        print(svmapi.default_help)


class _Prepared(ModuleHooks):
    """The command has run init_model itself, because the module may change the settings up to there."""

    def __init__(self, module: Module, state: State) -> None:
        super().__init__(module)
        self._state = state

    @hookimpl
    def init_state(self, examples: Sample, options: svmstruct.Options) -> State:
        return self._state

    @hookimpl
    def save_state(self, state: State) -> Any:
        return {} if self._module.has("write_model") else super().save_state(state)


def _learn(module: Module, line: CommandLine) -> None:
    (data, target), values = line.files, line.values
    kernel_flags = ["-t"] if values["-t"] else sorted(line.given.intersection(_KERNEL_PARAMETERS))
    if kernel_flags:
        raise UsageError(f"{kernel_flags[0]}: kernels are not available with an SVM-python module; expand Ψ in psi")
    module.require(*REQUIRED)
    if module.has("read_model") and not module.has("write_model"):
        raise PluginError(f"{module.name} has read_model, so it needs write_model too: models are not pickled")
    check_outputs([target, values["-a"]], [data, module.path])

    argv = [word for pair in line.others for word in pair]
    settings = {field: values[name] for name, field in _FIELDS.items()}
    sparm = svmapi.Sparm(argv, newconstretrain=int(values["-k"]), ccache_size=int(values["-f"]), **settings)
    module.call("parse_parameters", sparm)
    sample = _read(module, data, sparm)
    sm = new_model(module, sample, sparm)
    values |= {one.name: one.convert(getattr(sparm, _FIELDS[one.name])) for one in LEARN if one.name in _FIELDS}
    state = State(sm, sparm, takes_root_of_loss(line), one_slack=values["-w"] >= 2)
    if reason := why_inexact(module, state):
        log.warning("the result is not certified, and the gap and primal value may be too low: %s", reason)

    def report(progress: svmstruct.Progress) -> None:
        assert progress.working_set is not None
        cset = ConstraintSet(module, state, sample, map(progress.working_set, range(len(sample))))
        gap = progress.figures["estimate" if progress.figures["gap"] is None else "gap"]
        ceps = gap / values["-c"]
        module.call("print_iteration_stats", ceps, False, sample, state.at(progress.w), cset, cset.alpha, sparm)

    options: dict[str, Any] = {"callback": report} if module.has("print_iteration_stats") else {}
    if options or module.has("print_learning_stats"):
        options["keep_working_sets"] = True
    model = train(sample, _Prepared(module, state), line, **options)
    state.at(model.w)
    if module.has("print_learning_stats"):
        cset = ConstraintSet(module, state, sample, model.working_sets or ())
        module.call("print_learning_stats", sample, sm, cset, cset.alpha, sparm)
    if module.has("write_model"):
        module.call("write_model", target, sm, sparm)
    else:
        model.save(target)


def _read(module: Module, path: str, sparm: svmapi.Sparm) -> Sample:
    sample = module.read_examples(path, sparm)
    if not sample:
        raise InputError("there are no examples", path)
    return sample


def _classify(module: Module, line: CommandLine) -> None:
    data, source, target = line.files
    module.require("read_examples", "classify_example")
    check_outputs([target], [data, source, module.path])
    for name, value in line.others:
        module.call("parse_parameters_classify", name, value)
    sparm = svmapi.Sparm()
    if module.has("read_model"):
        sm = module.read_model(source, sparm)
    else:
        model = svmstruct.load(source, ModuleHooks(module))
        sm = model.state.at(model.w)
    sample = _read(module, data, sparm)

    losses, stats, seconds = [], None, 0.0
    with atomic_write(target) as binary:
        file = io.TextIOWrapper(binary, "utf-8", write_through=True)
        try:
            for number, (x, y) in enumerate(sample):
                began = time.process_time()
                predicted = module.call("classify_example", x, sm, sparm)
                seconds += time.process_time() - began
                module.call("write_label", file, predicted)
                if y is not None:
                    losses.append(float(module.call("loss", y, predicted, sparm)))
                stats = module.call("eval_prediction", number, (x, y), predicted, sm, sparm, stats)
        finally:
            file.detach()  # atomic_write closes the file
    if line.values["-v"] > 0:
        print("\n".join(classify_summary(sum(losses), sum(loss != 0 for loss in losses), len(losses), seconds)))
    module.call("print_testing_stats", sample, sm, sparm, stats)
