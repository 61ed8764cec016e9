"""Progress within long steps, and logs that cannot be written."""

import errno
import io
import os
import signal
import sys
import threading

import pytest

import svmstruct
from helpers.plugins import plugin
from helpers.reference import DATA
from svmstruct.base import activity, interruption
from svmstruct.cli import main, progress

LEARN = ["learn", "--plugin", "chain", "--qp", "block", str(DATA / "weather.train.dat")]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


class Failing(io.StringIO):
    def __init__(self, number):
        super().__init__()
        self.number = number

    def write(self, text):
        raise OSError(self.number, os.strerror(self.number))


@pytest.mark.parametrize(
    ("stream", "number", "status"),
    [("stderr", errno.ENOSPC, 0), ("stderr", errno.EPIPE, 0), ("stdout", errno.ENOSPC, 1), ("stderr", None, 0)],
)
def test_a_failing_stream_does_not_lose_the_model(monkeypatch, tmp_path, write, stream, number, status):
    talkative = write("talk.py", "import svmstruct\n@svmstruct.hookimpl\ndef decode_batch(): print('here')")
    monkeypatch.setattr(sys, stream, number and Failing(number))
    assert main([*LEARN, "--plugin", str(talkative), str(tmp_path / "model")]) == status
    assert svmstruct.load(tmp_path / "model", talkative).summary.converged


@posix
@pytest.mark.parametrize(("before", "received"), [(signal.SIG_DFL, "SIGHUP"), (signal.SIG_IGN, None)])
def test_hangups_only_end_training_and_nohup_is_respected(before, received):
    original = signal.signal(signal.SIGHUP, before)
    try:
        with interruption.handled():
            interruption.begin_training()
            signal.raise_signal(signal.SIGHUP)
            signal.raise_signal(signal.SIGHUP)
            assert interruption.received() == received
    finally:
        signal.signal(signal.SIGHUP, original)


def test_a_command_in_another_thread_leaves_the_handlers_alone(tmp_path):
    statuses, handler = [], signal.getsignal(signal.SIGINT)
    thread = threading.Thread(target=lambda: statuses.append(main([*LEARN, str(tmp_path / "model")])))
    thread.start()
    thread.join()
    assert statuses == [0] and signal.getsignal(signal.SIGINT) is handler


def test_a_silent_log_is_told_what_is_going_on(monkeypatch):
    lines, written = [], threading.Event()

    class Log(io.StringIO):
        def write(self, text):
            lines.append(text)
            if text.startswith("reading: 3"):
                written.set()

    monkeypatch.setattr(sys, "stderr", Log())
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    with progress.showing_progress(quiet=False):
        list(activity.counted("reading", "abc"))
        written.wait(60)
    assert lines[-1] == "reading: 3 examples\n"


def test_the_searches_of_a_pass_are_counted():
    seen = []
    watch = plugin(decode_batch=lambda: seen.append(str(activity.current)))
    svmstruct.learn(DATA / "weather.train.dat", ["chain", watch], C=1, qp="block", jobs=1)
    assert seen[:3] == ["training", "training: 32 of 60 examples", "after pass 1"]
