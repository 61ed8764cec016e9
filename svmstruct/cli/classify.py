"""`svmstruct classify`."""

import os
import sys
from collections.abc import Sequence

from svmstruct.api.prediction import classify
from svmstruct.base.errors import UsageError
from svmstruct.base.options import CLUSTER_OPTION, is_taken, with_encoding
from svmstruct.cli.arguments import Parser, values_of, wants_help
from svmstruct.cli.console import results_only, show_evaluation
from svmstruct.io.archive import is_archive
from svmstruct.io.files import check_outputs
from svmstruct.loading.plugins import load_plugins
from svmstruct.model.opening import StoredModel, prediction_options
from svmstruct.structure.layers import Hooks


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
    parser.add_plugin("a plugin file that the model was trained with")
    parser.add_json()
    parser.add_argument("--report", metavar="FILE.html", help="write a page with the scores and the worst examples")

    # The model's plugins say which options there are, so the model is found first, by its content.
    plugins, found = values_of("--plugin", argv), next(filter(is_archive, argv), None)
    if found is None and not wants_help(argv):  # another program's model, or a mistake
        others = [*plugins, *values_of("--report", argv)]
        files = [word for word in argv if word not in others and (word == "-" or os.path.exists(word))]
        named = parser.parse_known_intermixed_args(argv)[0]
        has_both = len(files) > 1 and (os.path.exists(named.model) or not os.path.exists(named.test))
        found = files[1] if has_both else named.model
    with results_only("--json" in argv):
        stored = None if found is None else StoredModel(found, plugins)
    options = with_encoding(prediction_options(stored.hooks if stored else Hooks(load_plugins(plugins))))
    takes_cluster = not is_taken(CLUSTER_OPTION, options)
    parser.add_options([*options, CLUSTER_OPTION] if takes_cluster else options)
    arguments = parser.parse(argv)
    encoding = arguments.options.pop("encoding", None)
    cluster = arguments.options.pop("cluster", None) if takes_cluster else None
    if stored is None or arguments.model != found:
        raise UsageError(f"{found} is a model, but the order is TEST MODEL [PREDICTIONS]")

    output = arguments.predictions or ("-" if arguments.test == "-" and not arguments.json else None)
    if output == "-" and arguments.json:
        raise UsageError("--json needs standard output for itself; write the predictions to a file")
    if arguments.report is not None and not arguments.report.lower().endswith((".html", ".htm")):
        raise UsageError(f"--report needs a file whose name ends in .html, not {arguments.report}")
    check_outputs([output, arguments.report], [arguments.test, arguments.model, *arguments.inputs])
    with results_only(arguments.json):
        model = stored.open(arguments.options)
        evaluation = classify(
            model, arguments.test, output, encoding=encoding, report=arguments.report, cluster=cluster
        )
    if output != "-" or evaluation.metrics is not None:
        show_evaluation(evaluation, arguments.json, sys.stderr if output == "-" else None)
    if output is None and arguments.report is None and evaluation.metrics is None:
        print("there are no labels to score; name a PREDICTIONS file, or -, to see the predictions", file=sys.stderr)
