"""Small problems of each shape, with their optima as written out."""

import os
import signal

from helpers import lattices
from helpers.plugins import dense_psi, plugin
from helpers.reference import (
    chain_problem,
    chain_psi,
    class_problem,
    class_psi,
    crf_optimum,
    hamming,
    tag_sequences,
    written_out_optimum,
    zero_one,
)


def _classes(x):
    return "abc"


# The plugin, the examples, and the structure written out.
SHAPES = {
    "chain": ("chain", chain_problem(count=9, longest=3), tag_sequences("abc"), chain_psi, hamming),
    "classes": ("multiclass", class_problem(), _classes, class_psi, zero_one),
    "lattice": (lattices.on_lattice(), lattices.examples(6), lattices.outputs, lattices.psi, lattices.differing_parts),
    "python": (plugin(psi=dense_psi, outputs=_classes), class_problem(), _classes, class_psi, zero_one),
    "names": (plugin(psi=class_psi, outputs=_classes), class_problem(), _classes, class_psi, zero_one),
}


def optimum_of(shape, examples, options):
    _, _, outputs, psi, loss = SHAPES[shape]
    weights = options.get("weights")
    if options.get("learner") == "crf":
        return crf_optimum(examples, outputs, psi, options.get("l1", 0), options["l2"], weights)
    form = {name: options[name] for name in ("slack_norm", "rescaling") if name in options}
    return written_out_optimum(examples, outputs, psi, loss, options["C"], weights=weights, **form)


def assert_encloses(summary, optimum):
    assert summary.dual - 1e-6 <= optimum <= summary.primal + 1e-6


def dying_once(flag):
    """A plugin whose next search kills its process, once the file `flag` exists."""
    path = str(flag)

    def outputs():
        try:
            os.unlink(path)
        except FileNotFoundError:
            return "abc"
        return os.kill(os.getpid(), signal.SIGKILL)

    return _sent_by_value(outputs)


def _sent_by_value(outputs):
    """Other processes cannot import the tests' helpers."""
    import cloudpickle

    import helpers

    cloudpickle.register_pickle_by_value(helpers)
    return plugin(psi=dense_psi, outputs=outputs)
