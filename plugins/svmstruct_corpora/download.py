"""Downloading one file, with patience for a busy server or a shaky connection."""

from __future__ import annotations

import email.utils
import io
import logging
import time

import pooch
import requests

from svmstruct import InputError

log = logging.getLogger("svmstruct")
_TIMEOUT = 20
_PAUSES = (1, 2, 4, 8)
_LONGEST_PAUSE = 120
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_BREAKS = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


def download(address: str, offline_advice: str) -> bytes:
    try:
        return _get_patiently(address)
    except requests.HTTPError as error:
        asked = _asked_pause(error)
        when = f"in {asked:.0f} seconds, as the server asks" if asked else "later"
        raise InputError(f"{_cause(error)}; try again {when}", address) from None
    except requests.RequestException:
        cause = "cannot be reached: this machine seems to be offline, or the connection broke"
        raise InputError(f"{cause}. Running again resumes. {offline_advice}", address) from None


def _get_patiently(address: str) -> bytes:
    for usual_pause in _PAUSES:
        try:
            return _get(address)
        except requests.RequestException as error:
            pause = max(usual_pause, _asked_pause(error))
            if not _may_pass(error) or pause > _LONGEST_PAUSE:
                raise
            log.warning("%s: %s; trying again in %.0f s", address, _cause(error), pause)
            time.sleep(pause)
    return _get(address)


def _get(address: str) -> bytes:
    content = io.BytesIO()
    pooch.HTTPDownloader(timeout=_TIMEOUT)(address, content, None)
    return content.getvalue()


def _may_pass(error: requests.RequestException) -> bool:
    if error.response is None:
        return isinstance(error, _BREAKS)
    return error.response.status_code in _PASSING_STATUSES or "Retry-After" in error.response.headers


def _cause(error: requests.RequestException) -> str:
    return "the connection failed" if error.response is None else str(error).partition(" for url")[0]


def _asked_pause(error: requests.RequestException) -> float:
    """The seconds in the Retry-After header, which holds a number or a date. Without a readable one, 0."""
    header = "" if error.response is None else error.response.headers.get("Retry-After", "").strip()
    if header.isdecimal():
        return float(header)
    try:
        return max(email.utils.parsedate_to_datetime(header).timestamp() - time.time(), 0.0)
    except (ValueError, OverflowError):
        return 0.0
