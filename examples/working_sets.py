"""Watch the cutting-plane algorithm on four points: each example's working set, pass by pass."""

import svmstruct

EXAMPLES = [([1.0, 0.0], "east"), ([0.0, 1.0], "north"), ([-1.0, -0.2], "west"), ([0.7, 0.6], "north")]


def show(progress: svmstruct.Progress) -> None:
    print(f"pass {progress.iteration}: primal {progress.figures['primal']:.4f}, dual {progress.figures['dual']:.4f}")
    for index, (_, label) in enumerate(EXAMPLES):
        outputs, alphas, slack = progress.working_set(index)
        rows = ", ".join(f"{output} α={alpha:.3f}" for output, alpha in zip(outputs, alphas, strict=True))
        print(f"  {label:5}  ξ={slack:.3f}  {rows}")


model = svmstruct.learn(EXAMPLES, "multiclass", C=10, epsilon=1e-4, qp="osqp", keep_working_sets=True, callback=show)
print(f"training loss {model.summary.training_loss:.3f} ≤ mean slack {model.summary.loss_bound:.3f}")
