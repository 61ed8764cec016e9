"""`svmstruct learn`."""

import argparse
import shlex
from collections.abc import Sequence

from svmstruct.api.configuration import Run
from svmstruct.api.learning import learn_with
from svmstruct.cli.arguments import Parser, values_of
from svmstruct.cli.console import show_figures, show_json
from svmstruct.cli.plot import Plot
from svmstruct.cli.progress import showing_progress
from svmstruct.io.escaping import printable
from svmstruct.io.files import check_outputs, refuse_data

_FOR_ONE_RUN = ("checkpoint", "checkpoint_every", "resume", "warm_start")


def training_parser(
    usage: str,
    description: str,
    example: str,
    argv: Sequence[str],
    trains_many: bool = False,
    writes_model: bool = True,
) -> tuple[Parser, Run]:
    """A parser with the options of the plugins and the learner that `argv` names, which fill in the `example`."""
    run = Run(values_of("--plugin", argv), next(reversed(values_of("--learner", argv)), None))
    named = [f"{flag} {value}" for flag in ("--plugin", "--learner") for value in values_of(flag, argv)]
    example = example.format(" ".join(named if run.plugins else ["--plugin chain", *named]))
    parser = Parser(usage, description + "\nName a plugin or a learner before --help to see its options too.", example)
    parser.add_argument("train", metavar="TRAIN", help="a file, a quoted pattern of files, or - for standard input")
    if writes_model:
        parser.add_model_to_write("model")
    parser.add_plugin()
    parser.add_json()
    parser.add_argument("--quiet", action="store_true", help="print only warnings")
    options = [option for option in run.declared_options() if option.stage != "classify"]
    if trains_many:
        for_one_run = {*_FOR_ONE_RUN, *(option.name for option in run.learner.options if option.scope == "run")}
        options = [option for option in options if option.name not in for_one_run]
    parser.add_options(options)
    return parser, run


def main(argv: Sequence[str]) -> None:
    parser, run = training_parser(
        "svmstruct learn --plugin NAME|FILE.py [options] TRAIN MODEL",
        "Train a model.",
        "svmstruct learn {} train.txt my.model",
        argv,
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the convergence, as .png, .svg or .pdf")
    parser.add_argument("--verbose", action="store_true", help="end with a table of the solver's figures")
    arguments = parser.parse(argv, run.refuse_foreign)
    outputs = [arguments.model, arguments.plot, arguments.options.get("checkpoint")]
    check_outputs(outputs, [arguments.train, *arguments.inputs])
    refuse_data([arguments.model, arguments.options.get("checkpoint")])
    plot = Plot(arguments.plot) if arguments.plot else None
    with showing_progress(arguments.quiet) as callback:
        model = learn_with(run, arguments.train, arguments.options, callback)
    model.save(arguments.model)
    summary = {name: value for name, value in model.summary.items() if name != "history"}
    if arguments.json:
        show_json(summary)
    elif not arguments.quiet:
        if arguments.verbose:
            says_nothing = summary["gap"] is None or summary["gap"] > summary["primal"]
            show_figures({name: value for name, value in summary.items() if name != "gap" or not says_nothing})
            print()
        print(*model._in_words("Learnt"), sep="\n")
        print(f"To score it, or to predict:\n  {printable(_next_command(run, arguments))}")
    if plot is not None:
        plot.write(model.summary.history)


def _next_command(run: Run, arguments: argparse.Namespace) -> str:
    """A model holds no code, so that must be given again."""
    code = [
        word
        for name, plugin in zip(arguments.plugin, run.plugins, strict=True)
        if not plugin.installed
        for word in ("--plugin", name)
    ]
    for option in run.declared_options():
        if option.is_code and ".py" in arguments.options.get(option.name, ""):
            code += [option.spellings[0], arguments.options[option.name]]
    return shlex.join(
        ["svmstruct", "classify", *code, "--report", "report.html", "TEST", arguments.model, "PREDICTIONS"]
    )
