"""`svmstruct evaluate`."""

from collections.abc import Sequence

from svmstruct.api.prediction import evaluate
from svmstruct.base.options import with_encoding
from svmstruct.cli.arguments import Parser, values_of
from svmstruct.cli.console import show_evaluation
from svmstruct.loading.plugins import load_plugins
from svmstruct.structure.layers import Hooks


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "svmstruct evaluate --plugin NAME|FILE.py [options] GOLD PREDICTED",
        "Score a file of predictions. Give the options that say how to read GOLD and which loss to use.",
        "svmstruct evaluate --plugin chain test.dat predictions.txt",
    )
    parser.add_argument("gold", metavar="GOLD", help="the labelled data")
    parser.add_argument("predicted", metavar="PREDICTED", help="predictions, as `classify` writes them")
    parser.add_plugin()
    parser.add_json()
    plugins = load_plugins(values_of("--plugin", argv))
    parser.add_options(with_encoding(Hooks(plugins).options("learn")))
    arguments = parser.parse(argv)
    if not plugins:
        parser.error("name the plugin that reads these files, with --plugin")
    evaluation = evaluate(arguments.gold, arguments.predicted, plugins, **arguments.options)
    show_evaluation(evaluation, arguments.json)
