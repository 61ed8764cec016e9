"""Downloading, against a server of our own on loopback."""

import functools
import hashlib
import http.server
import socket
import threading

import pytest

from helpers.reference import SHARED
from svmstruct_corpora import catalogue, locate, store

FILES = {"tiny/a.txt": b"first", "tiny/more/b.txt": b"second"}


@pytest.fixture
def requests(write, tmp_path, monkeypatch):
    """Serve a corpus called tiny, and list the paths that are asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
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


def test_offline_says_so(requests, cli, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SVMSTRUCT_MIRROR", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "offline" in cli("fetch", "tiny", status=1).message


@pytest.mark.skipif(not SHARED.exists(), reason="the reference corpora (../shared) are absent")
def test_checksums_are_those_of_the_published_files():
    assert all(one.checksums() and not store._lacking(one, SHARED / "data") for one in catalogue.CORPORA.values())
