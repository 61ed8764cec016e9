"""`--learner mle`: each rule's weight is the logarithm of its relative frequency."""

from typing import Any

import numpy as np

from svmstruct import Fit, Learner, Options, Training, UsageError
from svmstruct_pcfg.state import PcfgState


def _check(hooks: Any, options: Options) -> None:
    if hooks.owner("psi") != hooks.owner("init_state"):
        raise UsageError("--learner mle gives weights to the grammar's rules, so it does not go with another psi")
    if options.features == "spans":
        raise UsageError("--learner mle counts rules, so it does not go with --features spans")


def _train(training: Training) -> Fit:
    state: PcfgState = training.state
    _, chosen, data = state.batch(training.examples)
    assert chosen is not None
    weights, rules = training.example_weights, chosen["rule"]
    counts = np.bincount(rules.indices, weights[rules.row_numbers()], training.size)
    if state.lexicon is not None:  # every token has one tag, and the trees list them in order
        pairs = data.inputs * len(state.grammar.tags) + chosen["word"].indices % len(state.grammar.tags)
        _, places = np.unique(pairs, return_inverse=True)
        counts[state.words.offset :] = np.bincount(places, np.repeat(weights, np.diff(data.starts)))
    if not counts.all():
        raise UsageError("--learner mle cannot take example weights of 0, which leave a rule without a frequency")
    _, tags = state.words.pairs(np.arange(state.words.offset, state.words.end))
    parents = np.concatenate([[rule[0] for rule in state.grammar.rules.names], tags])
    w = np.log(counts / np.bincount(parents, counts)[parents])
    return Fit(w, {"converged": True, "log_likelihood": float((counts * w).sum())})


MLE = Learner("mle", _train, check=_check, uses_loss=False)
