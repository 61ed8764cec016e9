import json
import logging
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from helpers.reference import SHARED
from svmstruct.base.haste import always_compiling
from svmstruct.cli import main

quick = {"derandomize": True, "deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, **quick)
settings.register_profile("brief", max_examples=8, **quick)
settings.register_profile("fuzz", max_examples=3000, **quick)
settings.load_profile("quick")


@pytest.fixture(autouse=os.environ.get("NUMBA_DISABLE_JIT") == "1" and hasattr(signal, "SIGALRM"))
def patience():
    """Coverage is measured without compilation, where some tests would take hours."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.skip("too slow without compilation"))
    signal.alarm(5)
    yield
    signal.alarm(0)


@pytest.fixture(autouse=True, scope="session")
def ordinary_signals():
    """Handle signals as a program in a terminal does, here and in subprocesses, however the suite was started.

    A background job inherits an ignored SIGINT, and a job runner may ignore or block others too.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if os.name == "posix":
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # where it is ignored, every subprocess seems to exit with 0
        signal.pthread_sigmask(signal.SIG_SETMASK, [])


@pytest.fixture(autouse=True, scope="session")
def compiled_kernels():
    """Or, with an empty cache, the small inputs of tests would never reach compiled code."""
    with always_compiling():
        yield


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `svmstruct` in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert code == status, err
        assert "Traceback" not in err
        parsed = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(out=out, err=err, json=parsed, message=(err.strip().splitlines() or [""])[-1])

    return run


@pytest.fixture
def write(tmp_path):
    def create(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return create


@pytest.fixture
def notices(caplog):
    caplog.set_level(logging.INFO, "svmstruct")
    return caplog


@pytest.fixture(scope="session")
def workloads(tmp_path_factory, worker_id):
    """The folder of real corpora, converted to the formats that users have."""
    if not (SHARED / "tools/prepare.py").exists():
        pytest.skip("the reference corpora (../shared) are absent")
    base = tmp_path_factory.getbasetemp()
    folder = Path(base if worker_id == "master" else base.parent) / "workloads"
    if not folder.exists():
        own = tmp_path_factory.mktemp("workloads")
        subprocess.run([sys.executable, SHARED / "tools/prepare.py", own], check=True, capture_output=True)
        try:
            own.rename(folder)
        except OSError:  # another worker was quicker
            return own
    return folder
