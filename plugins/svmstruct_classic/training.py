"""Training to the originals' objectives, and reporting in their words."""

from __future__ import annotations

import logging
import math
import time
from typing import Any

import numpy as np

import svmstruct
from svmstruct.blocks import atomic_write
from svmstruct_classic.flags import CommandLine


def takes_root_of_loss(line: CommandLine) -> bool:
    """With `-p 2 -o 2` the originals ask for a margin of √Δ, so the plugin's loss must be that root."""
    return bool(line.values["-p"] == 2 and line.values["-o"] == 2)


def quieten(line: CommandLine) -> None:
    if line.values["-v"] < 1:
        logging.getLogger("svmstruct").setLevel(logging.WARNING)


def train(data: Any, plugin: Any, line: CommandLine, callback: Any = None, **options: Any) -> svmstruct.Model:
    """Train by the flags, print the progress and the summary, and write the dual values if they are asked for."""
    values, power = line.values, line.values["-p"]

    def show(progress: svmstruct.Progress) -> None:
        figures = progress.figures
        gap = (figures["estimate"] if figures["gap"] is None else figures["gap"]) / values["-c"]
        counts = f"NumConst={figures['rows']}, SV={figures['active_rows']}"
        if values["-v"] > 0:
            print(f"Iter {progress.iteration}: ({counts}, CEps={gap:.4f}, QPEps={values['-e']:.4f})", flush=True)
        if callback is not None:
            callback(progress)

    # Their squared slacks have no ½, which is our objective at twice the C.
    settings = {
        "C": power * values["-c"],
        "epsilon": values["-e"] / power,
        "slack_norm": power,
        "rescaling": values["-o"],
        "qp": "block",
        "keep_working_sets": values["-a"] is not None,
        "callback": show,
    }
    began = time.process_time()
    model = svmstruct.learn(data, plugin, **settings | options)
    if values["-v"] > 0:
        print("\n".join(_summary(model, values, time.process_time() - began)))
    if values["-a"] is not None:
        with atomic_write(values["-a"]) as file:
            file.writelines(b"%.18g\n" % alpha for one in model.working_sets or () for alpha in one.alphas)
    return model


def _summary(model: svmstruct.Model, values: dict[str, Any], seconds: float) -> list[str]:
    summary, one_slack = model.summary, values["-w"] >= 2
    if summary.primal is None or summary.mean_slack is None:  # the last pass was abandoned
        return [f"Number of iterations: {summary.iterations}", f"Runtime in cpu-seconds: {seconds:.2f}"]
    gap = max(summary.primal - summary.dual, 0.0)
    # With squared slacks they count the slacks as part of w.
    norm = math.sqrt(2 * summary.primal) if values["-p"] == 2 else float(np.linalg.norm(model.w))
    lines = [
        f"Final epsilon on KKT-Conditions: {gap / values['-c']:.5f}",
        f"Upper bound on duality gap: {gap:.5f}",
        f"Dual objective value: dval={summary.dual:.5f}",
        f"Primal objective value: pval={summary.primal:.5f}",
        f"Total number of constraints in final working set: {summary.rows} (of {summary.constraints})",
        f"Number of iterations: {summary.iterations}",
        f"Number of calls to 'find_most_violated_constraint': {summary.oracle_calls}",
        f"Number of SV: {summary.active_rows}",
    ]
    if not one_slack and values["-p"] == 1:
        lines.append(f"Number of non-zero slack variables: {summary.nonzero_slacks} (out of {summary.examples})")
    lines.append(f"Norm of weight vector: |w|={norm:.5f}")
    if one_slack:
        lines += [
            f"Value of slack variable ({scope}): xi={summary.mean_slack:.5f}" for scope in ("on working set", "global")
        ]
    else:
        lines.append(f"Norm. sum of slack variables (on working set): sum(xi_i)/n={summary.mean_slack:.5f}")
    lines.append(f"Norm of longest difference vector: ||Psi(x,y)-Psi(x,ybar)||={summary.longest_row:.5f}")
    return [*lines, f"Runtime in cpu-seconds: {seconds:.2f}"]


def classify_summary(total_loss: float, wrong: int, labelled: int, seconds: float) -> list[str]:
    """The lines that end a classify command. Without labels there is only the time."""
    lines = [f"Runtime (without IO) in cpu-seconds: {seconds:.2f}"]
    if labelled:
        counts = f"{labelled - wrong} correct, {wrong} incorrect, {labelled} total"
        lines.append(f"Average loss on test set: {total_loss / labelled:.4f}")
        lines.append(f"Zero/one-error on test set: {100 * wrong / labelled:.2f}% ({counts})")
    return lines
