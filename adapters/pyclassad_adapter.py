#!/usr/bin/env python3
"""An adapter for the PyPI package `classad` 0.4.1, an independent implementation in Python.

It uses only what the package exports, and mends none of its answers. See docs/adapters.md.
"""

import base64
import collections
import collections.abc
import json
import os
import sys
import traceback
from types import CodeType, FrameType
from typing import Any

import pyparsing  # type: ignore[import-untyped]

# The package was written for a Python that still had this name.
collections.MutableMapping = collections.abc.MutableMapping  # type: ignore[attr-defined]
# Its parser takes over a hundred frames for each level of brackets.
sys.setrecursionlimit(10_000)
# With a cache of the usual size, it parses half as fast.
pyparsing.ParserElement.enablePackrat(None)

import classad  # type: ignore[import-untyped]  # noqa: E402

# What `classad-diff run` reports as missing.
WITHOUT: list[str] = [
    "kind:abstime", "kind:reltime", "syntax:comment", "syntax:escape", "syntax:non-ascii",
    "syntax:adjacent-strings", "unary:+", "unary:~", "call:unknown", "operator:|", "operator:^",
    "operator:&", "operator:<<", "operator:>>", "operator:>>>", "operator:%", "call:allcompare",
    "call:anycompare", "call:argstolist", "call:avg", "call:bool", "call:ceil",
    "call:countmatches", "call:envv1tov2", "call:identicalmember", "call:interval",
    "call:listtoargs", "call:max", "call:member", "call:min", "call:regexp",
    "call:regexpmember", "call:regexps", "call:replace", "call:replaceall",
    "call:splitslotname", "call:splitusername", "call:strcmp", "call:stricmp",
    "call:stringlist_regexpmember", "call:stringlistavg", "call:stringlistimember",
    "call:stringlistisubsetmatch", "call:stringlistmax", "call:stringlistmember",
    "call:stringlistmin", "call:stringlistsintersect", "call:stringlistsubsetmatch",
    "call:stringlistsum", "call:substr", "call:sum", "call:time", "call:tolower",
    "call:toupper", "call:unresolved", "call:userhome", "call:usermap", "call:version_in_range",
    "call:versioncmp", "call:versioneq", "call:versionge", "call:versiongt", "call:versionle",
    "call:versionlt",
]
# The canonical encoding writes `E` for a value inside more ads and lists than this.
MAX_NESTING = 64
MAX_FRAMES = 96
PACKAGE = os.path.dirname(classad.__file__) + os.sep


def type_of(expression: str) -> type:
    """The package exports no names for the types of its values."""
    return type(classad.parse(f"[a={expression}]").evaluate("a"))


UNDEFINED, ERROR, BOOLEAN = (type_of(word) for word in ["undefined", "error", "true"])
AD = type(classad.parse("[]"))


def counted(text: str) -> bytes:
    return b"%d,%s" % (len(text.encode()), text.encode())


def encode_ad(ad: Any, depth: int) -> bytes:  # noqa: ANN401
    names = sorted(ad, key=str.encode)
    values = (counted(name) + encode(ad.evaluate(name), ad, depth + 1) for name in names)
    return b"C%d," % len(names) + b"".join(values)


def encode(value: object, scope: object, depth: int) -> bytes:
    """`scope` is the ad in which the elements of a list are evaluated."""
    if depth > MAX_NESTING or isinstance(value, ERROR):
        return b"E"
    if isinstance(value, UNDEFINED):
        return b"U"
    if isinstance(value, bool | BOOLEAN):
        return b"B1" if value else b"B0"
    if isinstance(value, int):
        return b"I%d;" % int.__index__(value)
    if isinstance(value, float):
        return b"R%.17g;" % float.__float__(value)
    if isinstance(value, str):
        return b"S" + counted(value)
    if isinstance(value, tuple | list):
        return b"L%d," % len(value) + b"".join(encode(item, scope, depth + 1) for item in value)
    if isinstance(value, AD):
        return encode_ad(value, depth)
    if isinstance(value, classad.Expression):
        return encode(value.evaluate(my=scope), scope, depth + 1)
    raise TypeError(f"the answer is a Python {type(value).__name__}")


def is_of_package(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(PACKAGE)


def frame_at(code: CodeType, line: int) -> str:
    # Python has had the name with its class since 3.11.
    name = getattr(code, "co_qualname", code.co_name)
    return f"{name} ({os.path.basename(code.co_filename)}:{line})"


def stack_of(error: Exception) -> list[str]:
    """The package's own frames, innermost first: a report points at the first one."""
    steps = reversed(list(traceback.walk_tb(error.__traceback__)))
    frames = [frame_at(frame.f_code, line) for frame, line in steps if is_of_package(frame)]
    # One function can fail in several ways, so the first frame has the type.
    return [f"{type(error).__name__} in {frame}" for frame in frames[:1]] + frames[1:MAX_FRAMES]


def answer(text: bytes) -> dict[str, object]:
    try:
        ad = classad.parse(text.decode())
        if not isinstance(ad, AD):
            return {"outcome": "rejected"}
        return {"outcome": "value", "value": base64.b64encode(encode_ad(ad, 0)).decode()}
    except pyparsing.ParseBaseException:
        return {"outcome": "rejected"}
    except (UnicodeError, NotImplementedError):
        return {"outcome": "unsupported"}
    except Exception as error:  # noqa: BLE001
        # This is how it fails on a function that it has never heard of.
        if isinstance(error, AttributeError) and str(error).startswith("module "):
            return {"outcome": "unsupported"}
        return {"outcome": "crashed", "message": str(error), "stack": stack_of(error)}


def traced(text: bytes) -> dict[str, object]:
    """The answer, with the package's lines in the order in which they first ran."""
    lines: dict[tuple[CodeType, int], None] = {}

    def watch(frame: FrameType, event: str, _: object) -> Any:  # noqa: ANN401
        if event == "line":
            lines[frame.f_code, frame.f_lineno] = None
        return watch if is_of_package(frame) else None

    sys.settrace(watch)
    try:
        reply = answer(text)
    finally:
        sys.settrace(None)
    return {**reply, "lines": [frame_at(code, line) for code, line in lines]}


def main() -> None:
    sys.stdin.readline()
    introduction = {
        "protocol": 1,
        "name": "pyclassad",
        "version": "0.4.1",
        "operations": ["evaluate"],
        "coverage": True,
        "without": WITHOUT,
    }
    print(json.dumps(introduction), flush=True)
    for request in map(json.loads, sys.stdin):
        reply = (traced if request.get("trace") else answer)(base64.b64decode(request["ad"]))
        print(json.dumps({"id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
