"""`svmstruct check`."""

from collections.abc import Sequence

from svmstruct.base.options import Option, bounded, with_encoding
from svmstruct.cli.arguments import Parser, values_of
from svmstruct.cli.console import show_json
from svmstruct.io.escaping import printable
from svmstruct.loading.plugins import load_plugins
from svmstruct.structure.layers import Hooks
from svmstruct.testing import check

_OPTIONS = [
    Option("examples", bounded(int, 1), 20, "how many examples to try", metavar="N"),
    Option("rounds", bounded(int, 1), 12, "how many random weight vectors to try", metavar="N"),
    Option("seed", bounded(int, 0), 0, "their seed", metavar="N"),
]


def main(argv: Sequence[str]) -> int:
    parser = Parser(
        "svmstruct check --plugin NAME|FILE.py [options] DATA",
        "Test a plugin's hooks against each other, with random weights.",
        "svmstruct check --plugin my_structure.py train.txt",
    )
    parser.add_argument("data", metavar="DATA", help="labelled data")
    parser.add_plugin()
    parser.add_json()
    plugins = load_plugins(values_of("--plugin", argv))
    parser.add_options(with_encoding([*_OPTIONS, *Hooks(plugins).options("learn")]))
    arguments = parser.parse(argv)
    own = {one.name: one.convert(arguments.options.get(one.name, one.default)) for one in _OPTIONS}
    report = check(plugins, arguments.data, **arguments.options | own)
    if arguments.json:
        show_json(vars(report) | {"failed": report.failed, "failures": [one._asdict() for one in report.failures]})
    else:
        print(printable(report))
    return int(bool(report.failed))
