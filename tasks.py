"""Set up a private environment in .venv and run a task in it. Needs nothing but Python.

python3 tasks.py demo     learn and classify on the example data
python3 tasks.py test     run the tests; further arguments go to pytest
python3 tasks.py oldest   run a quick subset of the tests on the oldest supported dependencies, in .venv-oldest
python3 tasks.py lint     ruff, mypy and the import rules
python3 tasks.py wheel    build a wheel for this platform in dist/, with the bundled kernels compiled already
python3 tasks.py bench    time svmstruct beside its peers; further arguments go to benchmarks/run.py
"""

import hashlib
import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent
PROJECT_FILE = ROOT / "pyproject.toml"

# These reach into the dependencies, and compile few kernels.
QUICK_TESTS = [
    "tests/core/compiled/test_support.py",
    "tests/core/compiled/test_compile_cache.py::test_closures_are_kept_apart",
    "tests/core/io/test_svmlight.py",
    "tests/core/engine/test_optimum.py::test_soft_margin",
    "tests/core/sklearn/test_sklearn.py::test_svm_matches_liblinear",
    "tests/core/workers/test_workers.py::test_an_error_in_a_process_shows_the_users_code",
    "tests/core/workers/test_cluster.py::test_a_local_cluster_ignores_ctrl_c_and_is_stopped",
    "tests/core/cli/test_interruptions.py::test_the_convergence_plot",
    "tests/plugins/corpora/test_corpora.py::test_a_corpus_is_downloaded_once",
]


class Task(NamedTuple):
    extras: str
    commands: list[str]
    uses_oldest_dependencies: bool = False


TASKS = {
    "demo": Task(
        "",
        [
            "svmstruct learn --plugin chain examples/data/weather.train.dat demo.model",
            "svmstruct classify examples/data/weather.test.dat demo.model demo.predictions",
        ],
    ),
    "test": Task("[test]", ["pytest -n auto --maxprocesses 4"]),
    "oldest": Task("[test]", ["pytest " + " ".join(QUICK_TESTS)], uses_oldest_dependencies=True),
    "lint": Task("[lint]", ["ruff check", "ruff format --check", "mypy", "lint-imports"]),
    "wheel": Task("[wheel]", ["python tools/build_wheel.py"]),
    "bench": Task("[bench]", ["python benchmarks/run.py"]),
}


def programs_of(environment: Path) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin")


def run(environment: Path, program: str, *arguments: str) -> None:
    programs = programs_of(environment)
    path = f"{programs}{os.pathsep}{os.environ.get('PATH', '')}"
    status = subprocess.call([str(programs / program), *arguments], cwd=ROOT, env=os.environ | {"PATH": path})
    if status:
        sys.exit(status)


def oldest_versions() -> list[str]:
    """Each requirement that has a lower bound, pinned to it, except those of the extras that `test` leaves out."""
    project = tomllib.loads(PROJECT_FILE.read_text(encoding="utf-8"))["project"]
    requirements = list(project["dependencies"])
    for extra, needed in project["optional-dependencies"].items():
        if extra not in ("bench", "encoder"):
            requirements += needed
    return [requirement.replace(">=", "==") for requirement in requirements if ">=" in requirement]


def install(environment: Path, extras: str, pins: list[str]) -> None:
    digest = hashlib.sha256(PROJECT_FILE.read_bytes() + extras.encode()).hexdigest()[:16]
    stamp = environment / f"installed-{digest}"
    if not stamp.exists():
        print(f"installing svmstruct{extras} into {environment.name}", flush=True)
        if not any(programs_of(environment).glob("pip*")):
            venv.create(environment, with_pip=True)
        pip_install = ["python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        run(environment, *pip_install, "--editable", f".{extras}", *pins)
        stamp.touch()


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    task = TASKS[sys.argv[1]]
    if task.uses_oldest_dependencies:
        environment, pins = ROOT / ".venv-oldest", oldest_versions()
        # Kernels from another numba would replace those of the usual environment.
        os.environ["NUMBA_CACHE_DIR"] = str(environment / "kernels")
    else:
        environment, pins = ROOT / ".venv", []
    install(environment, task.extras, pins)
    for command in task.commands:
        print(f"\n$ {command}", flush=True)
        run(environment, *command.split(), *sys.argv[2:])


if __name__ == "__main__":
    main()
