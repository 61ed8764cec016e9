"""Downloading one file, with patience for a busy server or a shaky connection."""

from __future__ import annotations

import contextlib
import logging
from typing import Any

import requests
import urllib3

from svmstruct import InputError

log = logging.getLogger("svmstruct")
_TIMEOUT = 20
_RETRIES = 4
_LONGEST_PAUSE = 120


class _Retry(urllib3.Retry):
    """Says that it waits, and gives up where the server asks for a long wait."""

    RETRY_AFTER_STATUS_CODES = frozenset([403, 429, 503])

    def parse_retry_after(self, retry_after: str) -> float:
        try:
            seconds = super().parse_retry_after(retry_after)
        except urllib3.exceptions.InvalidHeader:
            return 0
        if seconds > _LONGEST_PAUSE:
            raise InputError(f"the server is busy; try again in {seconds:.0f} seconds, as it asks")
        return seconds

    def sleep(self, response: Any = None) -> None:
        log.info(
            "%s; trying again", "the connection failed" if response is None else f"the answer is {response.status}"
        )
        super().sleep(response)


def download(address: str, offline_advice: str) -> bytes:
    try:
        response = _get(address)
    except requests.RequestException:
        cause = "cannot be reached: this machine seems to be offline, or the connection broke"
        raise InputError(f"{cause}. Running again resumes. {offline_advice}", address) from None
    if not response.ok:
        raise InputError(f"the server answers {response.status_code} {response.reason}; try again later", address)
    return response.content


def _get(address: str) -> requests.Response:
    retry = _Retry(_RETRIES, backoff_factor=1, status_forcelist=[408, 429, 500, 502, 503, 504], raise_on_status=False)
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        for _ in range(_RETRIES):  # `Retry` does not see a body that is cut off
            with contextlib.suppress(requests.exceptions.ChunkedEncodingError):
                return session.get(address, timeout=_TIMEOUT)
        return session.get(address, timeout=_TIMEOUT)
