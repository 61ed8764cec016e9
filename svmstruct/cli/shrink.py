"""`svmstruct shrink`."""

import os
from collections.abc import Sequence

from svmstruct.api.shrinking import DEFAULT_TOLERANCE, shrink
from svmstruct.base.options import with_encoding
from svmstruct.cli.arguments import Parser, values_of
from svmstruct.cli.console import show_json
from svmstruct.io.archive import is_archive
from svmstruct.io.files import check_outputs, refuse_data
from svmstruct.loading.plugins import load_plugins
from svmstruct.model.opening import StoredModel
from svmstruct.structure.layers import Hooks


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "svmstruct shrink [--plugin FILE.py] --dev FILE [options] MODEL SMALL",
        "Write a smaller model, by dropping and rounding weights for as long as its score holds.",
        "svmstruct shrink --dev dev.txt my.model small.model",
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_model_to_write("small")
    parser.add_argument("--dev", required=True, metavar="FILE", help="labelled data that the model did not learn from")
    parser.add_argument(
        "--tolerance",
        type=float,
        default=DEFAULT_TOLERANCE,
        metavar="LOSS",
        help="how much of the main score may be lost (default: %(default)s)",
    )
    parser.add_plugin("a plugin file that the model was trained with")
    parser.add_json()
    # A model may need a function or an encoder to be given again.
    plugins, found = values_of("--plugin", argv), next(filter(is_archive, argv), None)
    stored = None if found is None else StoredModel(found, plugins)
    hooks = stored.hooks if stored else Hooks(load_plugins(plugins))
    needed = [option for option in hooks.options("classify") if option.stage == "both"]
    parser.add_options(with_encoding(needed))
    arguments = parser.parse(argv)
    check_outputs([arguments.small], [arguments.model, arguments.dev, *arguments.inputs])
    refuse_data([arguments.small])
    encoding = arguments.options.pop("encoding", None)
    if stored is None or found != arguments.model:  # another program's model
        stored = StoredModel(arguments.model, plugins)
    small = shrink(stored.open(arguments.options), arguments.dev, tolerance=arguments.tolerance, encoding=encoding)
    small.save(arguments.small)
    before, after = map(os.path.getsize, (arguments.model, arguments.small))
    shrunk, weights = small.summary["shrunk"], small.summary["nonzero_weights"]
    if arguments.json:
        show_json(shrunk | {"nonzero_weights": weights, "bytes_before": before, "bytes_after": after})
        return
    print(f"Kept {weights:,} weights, in {after:,} bytes instead of {before:,}.")
    print(f"On the development data, {shrunk['metric']} goes from {shrunk['before']:.4f} to {shrunk['after']:.4f}.")
