"""Written by `classad-diff ledger export --as pytest`."""

import importlib
import math
import multiprocessing
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import pytest

# The answers are those of a daemon in UTC, with no configuration file and no expression cache.
os.environ["TZ"] = "UTC"
os.environ["CONDOR_CONFIG"] = "ONLY_ENV"
os.environ["_CONDOR_NETWORK_INTERFACE"] = "127.0.0.1"
os.environ["_CONDOR_ENABLE_CLASSAD_CACHING"] = "false"
time.tzset()
# This registers `split` and the other functions of the daemons.
importlib.import_module("htcondor2")
classad2 = importlib.import_module("classad2")

UNDEFINED, ERROR, REJECTED = ("undefined",), ("error",), ("rejected",)
SECONDS = 10

# Each with its form, its text and the answer of REFERENCE.
FINDINGS: dict[str, tuple[str, str, object]] = {
    # ROWS
}


def plain(value: Any, scope: Any) -> object:
    """A value as Python's own types, with every part evaluated."""
    if isinstance(value, classad2.ExprTree):
        try:
            return plain(value.eval(scope), scope)
        except classad2.ClassAdException:
            return ERROR
    if isinstance(value, classad2.ClassAd):
        # A nested ad is evaluated by itself, without the ads around it.
        alone = classad2.ClassAd()
        for name in value:
            alone[name] = value.lookup(name)
        return {name: plain(alone.lookup(name), alone) for name in alone}
    if isinstance(value, list):
        return [plain(element, scope) for element in value]
    if isinstance(value, classad2.Value):
        return UNDEFINED if value is classad2.Value.Undefined else ERROR
    return value


def evaluate(form: str, text: str) -> object:
    signal.alarm(SECONDS)
    try:
        if form == "long":
            ad = classad2.parseOne(text, classad2.ParserType.Old)
        else:
            ad = classad2.ClassAd(text)
    except classad2.ClassAdException:
        return REJECTED
    return {name: plain(ad.lookup(name), ad) for name in ad}


def same(got: Any, want: Any) -> bool:
    """Unlike `==`, it tells 1 from 1.0 and from True, and allows for rounding."""
    if type(got) is not type(want):
        return False
    if isinstance(want, float):
        close = math.isclose(got, want, rel_tol=1e-12, abs_tol=1e-12)
        return close or (math.isnan(got) and math.isnan(want))
    if isinstance(want, list):
        return len(got) == len(want) and all(map(same, got, want))
    if isinstance(want, dict):
        return got.keys() == want.keys() and all(same(got[name], want[name]) for name in want)
    return bool(got == want)


@pytest.mark.parametrize("name", FINDINGS)
def test_finding(name: str) -> None:
    form, text, want = FINDINGS[name]
    # A crash or a hang then fails only its own row.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        got = process.submit(evaluate, form, text).result()
    assert same(got, want), f"{text} gives {got}, and should give {want}"
