"""`svmstruct compare`."""

from collections.abc import Sequence

from svmstruct.api.comparison import Comparison, compare
from svmstruct.api.significance import SIGNIFICANT
from svmstruct.base.errors import UsageError
from svmstruct.base.options import ENCODING
from svmstruct.cli.arguments import Parser
from svmstruct.cli.console import show_json
from svmstruct.io.archive import is_archive
from svmstruct.io.escaping import printable
from svmstruct.model.opening import load


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "svmstruct compare [--plugin FILE.py] [options] TEST MODEL_A MODEL_B",
        "Score two models on one test set, and say whether they differ by more than chance.",
        "svmstruct compare test.txt old.model new.model",
    )
    parser.add_argument("test", metavar="TEST", help="labelled data")
    parser.add_argument("a", metavar="MODEL_A")
    parser.add_argument("b", metavar="MODEL_B")
    parser.add_plugin("a plugin file that both models were trained with")
    parser.add_argument("--plugin-b", action="append", metavar="FILE.py", help="that of MODEL_B, if it is another")
    parser.add_argument("--metric", metavar="NAME", help="what to compare (default: the plugin's main score)")
    parser.add_json()
    parser.add_options([ENCODING])
    arguments = parser.parse(argv)
    if is_archive(arguments.test):
        raise UsageError(f"{arguments.test} is a model, but the order is TEST MODEL_A MODEL_B")
    models = load(arguments.a, arguments.plugin), load(arguments.b, arguments.plugin_b or arguments.plugin)
    found = compare(arguments.test, *models, metric=arguments.metric, **arguments.options)
    if arguments.json:
        show_json(found._asdict())
    else:
        print(printable(_in_words(found, arguments.a, arguments.b)))


def _in_words(found: Comparison, a: str, b: str) -> str:
    low, high = found.interval
    if found.p_value < SIGNIFICANT:
        better = b if (found.b < found.a) == found.lower_is_better else a
        verdict = f"{better} is better, by more than chance would explain"
    else:
        verdict = "The difference may be chance" if found.a != found.b else "There is no difference"
    return (
        f"{found.metric} on {found.examples:,} examples: {found.a:.4f} for {a}, and {found.b:.4f} for {b}.\n"
        f"The second less the first is {found.b - found.a:+.4f}, with a 95% interval from {low:+.4f} to {high:+.4f}.\n"
        f"{verdict} (p = {found.p_value:.2g})."
    )
