"""Set up a private environment in .venv and run a task in it. Needs nothing but Python.

python3 tasks.py demo     learn and classify on the example data
python3 tasks.py test     run the tests; further arguments go to pytest
python3 tasks.py lint     ruff, mypy and the import rules
python3 tasks.py bench    time svmstruct beside its peers; further arguments go to benchmarks/run.py
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
BIN = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

# For each task: the extras that it needs, and its commands.
TASKS = {
    "demo": (
        "",
        [
            "svmstruct learn --plugin chain examples/data/weather.train.dat demo.model",
            "svmstruct classify examples/data/weather.test.dat demo.model demo.predictions",
        ],
    ),
    "test": ("[test]", ["pytest -n auto --maxprocesses 4"]),
    "lint": ("[lint]", ["ruff check", "ruff format --check", "mypy", "lint-imports"]),
    "bench": ("[bench]", ["python benchmarks/run.py"]),
}


def run(program: str, *arguments: str) -> None:
    path = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    status = subprocess.call([str(BIN / program), *arguments], cwd=ROOT, env=os.environ | {"PATH": path})
    if status:
        sys.exit(status)


def install(extras: str) -> None:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode()).hexdigest()[:16]
    stamp = ENVIRONMENT / f"installed-{digest}"
    if not stamp.exists():
        print(f"installing svmstruct{extras} into {ENVIRONMENT.name}", flush=True)
        if not any(BIN.glob("pip*")):
            venv.create(ENVIRONMENT, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extras}")
        stamp.touch()


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extras, commands = TASKS[sys.argv[1]]
    install(extras)
    for command in commands:
        print(f"\n$ {command}", flush=True)
        run(*command.split(), *sys.argv[2:])


if __name__ == "__main__":
    main()
