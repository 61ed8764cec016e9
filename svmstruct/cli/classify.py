"""`svmstruct classify`."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import Any

from svmstruct.api.prediction import classify
from svmstruct.api.report import on_one_line
from svmstruct.base.errors import UsageError
from svmstruct.base.options import CLUSTER_OPTION, Option, is_taken, with_encoding
from svmstruct.cli.arguments import Parser, values_of, wants_help
from svmstruct.cli.console import show_evaluation, show_json, show_table
from svmstruct.io.archive import is_archive
from svmstruct.io.escaping import printable
from svmstruct.io.files import check_outputs
from svmstruct.loading.plugins import load_plugins
from svmstruct.model.explanation import Explanation
from svmstruct.model.opening import StoredModel, prediction_options
from svmstruct.structure.layers import Hooks
from svmstruct.structure.places import Place

_EXPLAIN = Option("explain", bool, False, "show what puts each prediction above the right answer, or the runner-up")
_WIDTH = 200


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "svmstruct classify [--plugin FILE.py] [options] TEST MODEL [PREDICTIONS]",
        "Predict with a model, and score the predictions if TEST has labels.\n"
        "Name a plugin or a model before --help to see its options too.",
        "svmstruct classify test.dat tagger.model predictions.txt",
    )
    parser.add_argument(
        "test",
        metavar="TEST",
        help="a file, a quoted pattern of files, or - to answer standard input example by example",
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument(
        "predictions",
        metavar="PREDICTIONS",
        nargs="?",
        help="the file to write, or - for standard output (the default when TEST is -)",
    )
    parser.add_report("write a page with the scores and the worst examples")
    arguments, stored = parse_with_model(parser, argv, "TEST MODEL [PREDICTIONS]", added=[CLUSTER_OPTION, _EXPLAIN])

    output = arguments.predictions or ("-" if arguments.test == "-" and not arguments.json else None)
    if output == "-" and arguments.json:
        raise UsageError("--json needs standard output for itself; write the predictions to a file")
    check_outputs([output, arguments.report], [arguments.test, arguments.model, *arguments.inputs])
    console, explanations = sys.stderr if output == "-" else sys.stdout, list[dict[str, Any]]()

    def show(place: Place, explanation: Explanation) -> None:
        if arguments.json:
            contributions = [one._asdict() for one in explanation.contributions]
            explanations.append(place._asdict() | explanation._asdict() | {"contributions": contributions})
            return
        prediction, rival = (on_one_line(y, _WIDTH) for y in explanation[:2])
        print(printable(f"{place}: {prediction}, and not {rival}"), end="", file=console)
        show_table(explanation.table(), console)
        print(file=console)

    evaluation = classify(
        stored.open(arguments.options),
        arguments.test,
        output,
        encoding=arguments.encoding,
        report=arguments.report,
        cluster=arguments.cluster,
        explain=show if arguments.explain else None,
    )
    if arguments.json and arguments.explain:
        show_json({"examples": evaluation.examples, "metrics": evaluation.metrics, "explanations": explanations})
    elif output != "-" or evaluation.metrics is not None:
        show_evaluation(evaluation, arguments.json, console)
    if output is None and not (arguments.report or arguments.explain) and evaluation.metrics is None:
        print("there are no labels to score; name a PREDICTIONS file, or -, to see the predictions", file=sys.stderr)


def parse_with_model(
    parser: Parser, argv: Sequence[str], order: str, added: Sequence[Option] = (), left_out: Sequence[str] = ()
) -> tuple[argparse.Namespace, StoredModel]:
    """For a parser with the arguments `test` and `model`, which gets the model's options of prediction.

    `encoding` becomes an attribute of the arguments. So do those `added`, which are None where a plugin has their name.
    """
    parser.add_plugin("a plugin file that the model was trained with")
    parser.add_json()
    # The model's plugins say which options there are, so the model is found first, by its content.
    plugins, found = values_of("--plugin", argv), next(filter(is_archive, argv), None)
    if found is None and not wants_help(argv):  # another program's model, or a mistake
        others = [*plugins, *values_of("--report", argv)]
        files = [word for word in argv if word not in others and (word == "-" or os.path.exists(word))]
        named = parser.parse_known_intermixed_args(argv)[0]
        has_both = len(files) > 1 and (os.path.exists(named.model) or not os.path.exists(named.test))
        found = files[1] if has_both else named.model
    stored = None if found is None else StoredModel(found, plugins)
    options = with_encoding(prediction_options(stored.hooks if stored else Hooks(load_plugins(plugins))))
    free = [option for option in added if not is_taken(option, options)]
    parser.add_options([*(option for option in options if option.name not in left_out), *free])
    arguments = parser.parse(argv)
    arguments.encoding = arguments.options.pop("encoding", None)
    for option in added:
        setattr(arguments, option.name, arguments.options.pop(option.name, None) if option in free else None)
    if stored is None or arguments.model != found:
        raise UsageError(f"{found} is a model, but the order is {order}")
    return arguments, stored
