"""`svmstruct compile`."""

import logging
import time
from collections.abc import Sequence

from svmstruct.api.rehearsal import rehearse
from svmstruct.cli.arguments import Parser
from svmstruct.io.escaping import printable
from svmstruct.loading.plugins import installed, load_plugins

log = logging.getLogger("svmstruct")


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "svmstruct compile [--plugin NAME|FILE.py]...",
        "Fill the compile cache, so that training and prediction start at full speed.",
        "svmstruct compile --plugin ner",
    )
    parser.add_plugin("a plugin to compile; repeat it for several (default: all that are installed)")
    named = parser.parse(argv).plugin
    for plugin in load_plugins(named or list(installed())):
        began = time.perf_counter()
        if rehearse(plugin):
            print(f"{printable(plugin.name)}: ready after {time.perf_counter() - began:.0f} s", flush=True)
        elif named:
            log.warning(
                "%s has no `samples` of its own; to compile it, run learn and classify on a small file", plugin.name
            )
