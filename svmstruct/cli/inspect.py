"""`svmstruct inspect`."""

from collections.abc import Sequence

from svmstruct.base.options import Option, bounded
from svmstruct.base.scores import Table
from svmstruct.cli.arguments import Parser
from svmstruct.cli.console import show_figures, show_json, show_table
from svmstruct.io.escaping import cell
from svmstruct.model.opening import load

TOP = Option("top", bounded(int, 0), 10, "how many weights to show for each label", metavar="N")


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "svmstruct inspect [--plugin FILE.py] [--top N] MODEL",
        "Show how a model was trained, its labels, and its strongest weights.",
        "svmstruct inspect --top 5 tagger.model",
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_plugin("a plugin file that the model was trained with")
    parser.add_json()
    parser.add_options([TOP])
    arguments = parser.parse(argv)
    model = load(arguments.model, arguments.plugin)
    about = model.describe()
    strongest = model.strongest_weights(TOP.convert(arguments.options.get("top", TOP.default)))
    given = {name: value for name, value in model.options.items() if model.options.was_given(name)}
    summary = {name: value for name, value in model.summary.items() if name != "history"}
    if arguments.json:
        show_json(about | {"options": given, "summary": summary, "strongest": strongest})
        return
    lists = {name: ", ".join(map(cell, value)) if isinstance(value, list) else value for name, value in about.items()}
    show_figures(lists | {"options": ", ".join(f"{name}={value}" for name, value in given.items()) or None} | summary)
    for group, weights in strongest.items():
        show_table(
            Table(f"Strongest weights: {group}" if group else "Strongest weights", ["feature", "weight"], weights)
        )
