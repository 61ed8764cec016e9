"""Add the samples that a release's folder in models/ lacks. No existing file is written again.

Run `python -m helpers.keep RELEASE` in tests/, with that release installed and named in `kept_releases.RELEASES`.
"""

import argparse
import contextlib
import json
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

from helpers import kept_pickles, kept_releases as kept
from helpers.kept_models import MODELS, SAMPLES


def write_json(path, content):
    path.write_text(json.dumps(content, indent=0, ensure_ascii=False) + "\n", encoding="utf-8")


def write_pickle(path, content):
    # Protocol 4 is the default up to Python 3.13, and numpy 1.26 reads the arrays that numpy 2 writes with it.
    path.write_bytes(pickle.dumps(content, protocol=4))


def make_model(name, folder, scratch):
    case, path = kept.CASES[name], folder / f"{name}.model"
    if case.plugin.endswith(".py"):
        kept_pickles.name_relatively(case.plugin)
    model = kept.train(case)
    if not model.strongest_weights():  # a release may stop at w = 0 on raw vectors, which would test nothing
        model = kept.train(case, **kept.SVM_PRECISION)
    model.save(path)
    write_pickle(folder / f"{name}.pickle", model)
    answers = kept.answers(case, kept.open_model(case, path), scratch)
    if kept.gives_probabilities(case):
        answers["probabilities"] = kept.predictions(case, kept.open_model(case, path, probabilities=True), scratch)
    write_json(folder / f"{name}.json", answers)


def make_checkpoint(name, folder, scratch):
    case, path = kept.CASES[name], folder / f"{name}.checkpoint"
    kept.train(case, checkpoint=path, max_passes=2)
    resumed = kept.resume(case, shutil.copy(path, scratch))
    if not resumed.summary.converged:
        print(f"{name} has not converged, so another solver may end elsewhere", file=sys.stderr)
    write_json(folder / f"{name}.json", kept.answers(case, resumed, scratch))


def make_estimator(name, folder, scratch):
    trained = kept_pickles.train(name)
    kept_pickles.name_relatively("word_lengths.py")
    write_pickle(folder / f"{name}.pickle", trained)
    write_json(folder / f"{name}.json", kept_pickles.answers(name, trained))


def make_drop_in(name, folder, scratch):
    path = folder / f"{name}.model"
    kept.run_drop_in(name, "learn", "-c", "1", kept.DROP_INS[name].sample, path)
    write_json(folder / f"{name}.json", {"predictions": kept.drop_in_predictions(name, path, scratch)})


def add_missing(release, scratch):
    cases = kept.names_in(release, kept.CASES)
    kinds = {
        "models": (make_model, cases),
        "checkpoints": (make_checkpoint, [name for name in cases if kept.CASES[name].has_checkpoint]),
        "estimators": (make_estimator, kept_pickles.OWN_PLUGINS + kept.names_in(release, kept_pickles.ESTIMATORS)),
        "drop-ins": (make_drop_in, kept.names_in(release, kept.DROP_INS)),
    }
    for kind, (make, names) in kinds.items():
        folder = MODELS / release / kind
        for name in names:
            if not any(folder.glob(f"{name}.*")):
                print(f"adding {release}/{kind}/{name}", file=sys.stderr)
                made = Path(tempfile.mkdtemp(dir=scratch))  # so that a case that fails leaves nothing behind
                make(name, made, scratch)
                shutil.copytree(made, folder, dirs_exist_ok=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", choices=kept.RELEASES)
    release = parser.parse_args().release
    # A release may store the whole path of what it reads, so it works on a copy.
    with tempfile.TemporaryDirectory() as scratch:
        samples = shutil.copytree(SAMPLES, Path(scratch, "samples"))
        sys.path.append(str(samples))
        with contextlib.chdir(samples):
            add_missing(release, Path(scratch))


if __name__ == "__main__":
    main()
