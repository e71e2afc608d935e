#!/usr/bin/env python3
"""An adapter for `classad2`, from HTCondor's PyPI package `htcondor`; see docs/adapters.md.

The binding hides some of what the library knows. Where that cannot be recovered exactly the
answer is `unsupported`, so that a difference is the library's and not the binding's.
"""

import base64
import importlib
import json
import os
import sys
from typing import Any

# No configuration file, no search for this host's address, and no cache: it changes answers.
os.environ["CONDOR_CONFIG"] = "ONLY_ENV"
os.environ["_CONDOR_NETWORK_INTERFACE"] = "127.0.0.1"
os.environ["_CONDOR_ENABLE_CLASSAD_CACHING"] = "false"
# This registers `split` and the other functions of the daemons, and sets their dialect.
importlib.import_module("htcondor2")

import classad2  # type: ignore[import-untyped]  # noqa: E402
from classad2 import ClassAd, ClassAdException, ExprTree, Value  # noqa: E402

# The canonical encoding writes `E` for a value inside more ads and lists than this.
MAX_NESTING = 64
# Each list element costs an evaluation of the whole list, so a larger value would look like a hang.
MAX_NODES = 3000


class Unsupported(Exception):
    """The binding cannot carry this program or its answer."""


class Rejected(Exception):
    """The library does not parse this program."""


def counted(text: bytes) -> bytes:
    return b"%d,%s" % (len(text), text)


def record(attributes: dict[str, bytes]) -> bytes:
    pairs = sorted((name.encode(), value) for name, value in attributes.items())
    return b"C%d," % len(pairs) + b"".join(counted(name) + value for name, value in pairs)


def boolean(value: bool) -> bytes:
    return b"B1" if value else b"B0"


def reference(name: str) -> str:
    return "'" + "".join(f"\\{byte:03o}" for byte in name.encode()) + "'"


def inspect(literal: ExprTree, question: str) -> object:
    """Asks the library about a value, called `v`, for what Python's types leave out."""
    holder = ClassAd()
    holder["v"] = literal
    return ExprTree(question).eval(holder)


def integer(literal: ExprTree, question: str) -> int:
    answer = inspect(literal, question)
    if type(answer) is not int:
        raise Unsupported
    return answer


def scalar(literal: ExprTree, printed: str) -> bytes:
    if printed.startswith("absTime"):
        # A `datetime` has lost the offset.
        offset = integer(literal, "splitTime(v).Offset")
        return b"A%.17g,%d;" % (integer(literal, "int(v)"), offset)
    try:
        value = literal.eval()
    except UnicodeDecodeError as error:
        return b"S" + counted(error.object)
    if isinstance(value, Value):
        return b"U" if value is Value.Undefined else b"E"
    if isinstance(value, bool):
        return boolean(value)
    if isinstance(value, int):
        return b"I%d;" % value
    if isinstance(value, float):
        return (b"G%.17g;" if printed.startswith("relTime") else b"R%.17g;") % value
    if isinstance(value, str):
        return b"S" + counted(value.encode())
    raise Unsupported


class Encoder:
    """Evaluates one ad into the canonical encoding."""

    def __init__(self) -> None:
        self.nodes = 0

    def ad(self, ad: ClassAd, target: ClassAd | None = None, depth: int = 1) -> bytes:
        return record(
            {
                name: self.value(ad.lookup(name), reference(name), ad, target, depth)
                for name in names(ad)
            }
        )

    def value(
        self, tree: ExprTree, path: str, scope: ClassAd, target: ClassAd | None, depth: int
    ) -> bytes:
        self.nodes += 1
        if self.nodes > MAX_NODES:
            raise Unsupported
        if depth > MAX_NESTING:
            return b"E"
        try:
            # `eval` would give a float for a relative time and for a real alike.
            literal = tree.simplify(scope, target)
        except ClassAdException:
            return b"E"
        printed = repr(literal)
        if printed.startswith("["):
            return self.ad(cut_off(literal.eval()), None, depth + 1)
        if not printed.startswith("{"):
            return scalar(literal, printed)
        # The list's copy has lost its scope. A subscript evaluates an element where it was written.
        paths = [f"{path}[{index}]" for index in range(integer(literal, "size(v)"))]
        elements = (self.value(ExprTree(path), path, scope, target, depth + 1) for path in paths)
        return b"L%d," % len(paths) + b"".join(elements)


def names(ad: ClassAd) -> list[str]:
    try:
        return list(ad)
    # This is how the binding fails on a name that is not UTF-8.
    except SystemError as error:
        raise Unsupported from error


def cut_off(nested: ClassAd) -> ClassAd:
    alone = ClassAd()
    for name in names(nested):
        alone[name] = nested.lookup(name)
    return alone


def parse(encoded: str) -> ClassAd:
    text = base64.b64decode(encoded).decode()
    if "\0" in text:
        raise Unsupported
    try:
        ad = ClassAd(text)
    except ClassAdException as error:
        raise Rejected from error
    # `ClassAd` ignores whatever follows the first ad, where the library can be asked not to.
    try:
        if repr(ExprTree(text)) == repr(ad):
            return ad
    except ClassAdException:
        pass
    raise Unsupported


def match(left: ClassAd, right: ClassAd) -> bytes:
    return record(
        {
            "left": Encoder().ad(left, right),
            "leftMatchesRight": boolean(left.matches(right)),
            "right": Encoder().ad(right, left),
            "rightMatchesLeft": boolean(right.matches(left)),
            "symmetricMatch": boolean(left.symmetricMatch(right)),
        }
    )


def answer(request: dict[str, Any]) -> dict[str, str]:
    try:
        ad = parse(request["ad"])
        if request["op"] == "match":
            value = match(ad, parse(request["partner"]))
        elif request["op"] == "print-new":
            value = b"S" + counted(repr(ad).encode())
        else:
            value = Encoder().ad(ad)
    except Rejected:
        return {"outcome": "rejected"}
    # The binding takes programs only as UTF-8.
    except (Unsupported, UnicodeError):
        return {"outcome": "unsupported"}
    return {"outcome": "value", "value": base64.b64encode(value).decode()}


def main() -> None:
    sys.stdin.readline()
    introduction = {
        "protocol": 1,
        "name": "classad2",
        "version": classad2.version(),
        "operations": ["evaluate", "match", "print-new"],
    }
    print(json.dumps(introduction), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps({"id": request["id"], **answer(request)}), flush=True)


if __name__ == "__main__":
    main()
