"""Downloading, against a server of our own on loopback."""

import email.utils
import functools
import hashlib
import http.server
import os
import socket
import threading
import types

import pytest
import urllib3

from helpers.reference import SHARED
from svmstruct_corpora import catalogue, locate, store

FILES = {"tiny/a.txt": b"first", "tiny/more/b.txt": b"second"}
NOW = 1_000_000_000


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that a download would have slept."""
    slept = []
    monkeypatch.setattr(urllib3.util.retry, "time", types.SimpleNamespace(sleep=slept.append, time=lambda: NOW))
    return slept


@pytest.fixture
def troubles():
    """The status and headers of the server's next answers, which have no body."""
    return []


@pytest.fixture
def requests(write, tmp_path, monkeypatch, troubles, pauses):
    """Serve a corpus called tiny, and list the paths that are asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if not troubles:
                super().do_GET()
                return
            status, headers = troubles.pop(0)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    class Tiny(catalogue.Corpus):
        def checksums(self):
            return {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}

    for name, content in FILES.items():
        write(f"served/{name}", content)
    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "served"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setitem(catalogue.CORPORA, "tiny", Tiny("tiny", "tiny", "written for this test", "free"))
    monkeypatch.setattr(store, "_cache", lambda: tmp_path / "cache")
    monkeypatch.setenv("SVMSTRUCT_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SVMSTRUCT_DATA", raising=False)
    yield asked
    server.shutdown(), server.server_close()


def test_a_corpus_is_downloaded_once(requests, notices):
    assert (locate("tiny") / "more/b.txt").read_bytes() == b"second" and locate("tiny") and len(requests) == 2
    assert "written for this test. Terms: free" in notices.text


def test_fetch_checks_resumes_and_serves_offline(requests, cli, write, tmp_path, monkeypatch):
    write("served/tiny/more/b.txt", "tampered")
    assert "checksum" in cli("fetch", "tiny", "--to", "carry", status=1).message
    assert not list((tmp_path / "carry/tiny/more").iterdir())
    (tmp_path / "served/tiny/more/b.txt").unlink()
    assert "404" in cli("fetch", "tiny", "--to", "carry", status=1).message
    write("served/tiny/more/b.txt", "second")
    cli("fetch", "tiny", "--to", "carry")
    monkeypatch.setenv("SVMSTRUCT_DATA", str(tmp_path / "carry"))
    assert locate("tiny") == tmp_path / "carry/tiny" and requests.count("/tiny/a.txt") == 1 and len(requests) == 4


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([(503, {}), (500, {}), (502, {})], [2, 4]),
        ([(429, {"Retry-After": "30"}), (403, {"Retry-After": "7"})], [30, 7]),
        ([(429, {"Retry-After": email.utils.formatdate(NOW + 45, usegmt=True)})], [45]),
        ([(429, {"Retry-After": "soon"}), (429, {"Retry-After": "-5"})], [2]),
        ([(200, {"Content-Length": "5"})], []),
    ],
    ids=["busy", "seconds", "date", "unreadable", "cut off"],
)
def test_fetch_tries_again(requests, troubles, pauses, answers, expected):
    troubles += answers
    assert (locate("tiny") / "a.txt").read_bytes() == b"first" and pauses == expected


@pytest.mark.parametrize(
    ("answer", "expected", "words"),
    [
        ((503, {}), [2, 4, 8], "503"),
        ((429, {"Retry-After": "3600"}), [], "try again in 3600 seconds"),
        ((404, {}), [], "404"),
    ],
)
def test_fetch_gives_up(requests, troubles, pauses, cli, answer, expected, words):
    troubles += [answer] * 9
    assert words in cli("fetch", "tiny", status=1).message and pauses == expected


@pytest.mark.skipif(os.name != "posix", reason="this system has no umask")
@pytest.mark.parametrize("umask", [0o022, 0o002])
def test_fetched_files_follow_the_umask(requests, umask):
    before = os.umask(umask)
    try:
        folder = locate("tiny")
    finally:
        os.umask(before)
    assert (folder / "a.txt").stat().st_mode & 0o777 == 0o666 & ~umask
    assert (folder / "more").stat().st_mode & 0o777 == 0o777 & ~umask


def test_offline_says_so(requests, cli, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SVMSTRUCT_MIRROR", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "offline" in cli("fetch", "tiny", status=1).message


@pytest.mark.skipif(not SHARED.exists(), reason="the reference corpora (../shared) are absent")
def test_checksums_are_those_of_the_published_files():
    assert all(one.checksums() and not store._lacking(one, SHARED / "data") for one in catalogue.CORPORA.values())
