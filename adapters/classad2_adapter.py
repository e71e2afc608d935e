#!/usr/bin/env python3
"""An adapter for `classad2`, from HTCondor's PyPI package `htcondor`; see docs/adapters.md.

The binding hides some of what the library knows. Where that cannot be recovered exactly the
answer is `unsupported`, so that a difference is the library's and not the binding's.
"""

import base64
import importlib
import json
import os
import re
import sys
from dataclasses import dataclass
from datetime import datetime
from typing import Any

# No configuration file, no search for this host's address, and no cache: it changes answers.
os.environ["CONDOR_CONFIG"] = "ONLY_ENV"
os.environ["_CONDOR_NETWORK_INTERFACE"] = "127.0.0.1"
os.environ["_CONDOR_ENABLE_CLASSAD_CACHING"] = "false"
# This registers `split` and the other functions of the daemons, and sets their dialect.
importlib.import_module("htcondor2")

import classad2  # type: ignore[import-untyped]  # noqa: E402
from classad2 import ClassAd, ClassAdException, ExprTree, ParserType, Value  # noqa: E402

# The canonical encoding writes `E` for a value inside more ads and lists than this.
MAX_NESTING = 64
# Python is slow enough over a larger value for it to look like a hang.
MAX_NODES = 3000
# The binding puts the ad that it evaluates on the left, so these words see another match.
SEES_SIDES = re.compile("left|right|ctx|adc[lr]|parent|root|toplevel", re.IGNORECASE)
C_SPACE = " \t\n\v\f\r"


class Unsupported(Exception):
    """The binding cannot carry this program or its answer."""


class Rejected(Exception):
    """The library does not parse this program."""


# The others are how the binding fails on bytes that are not UTF-8, on a year that `datetime`
# lacks, and on a match whose evaluation is aborted.
UNCARRIED = (Unsupported, ValueError, SystemError, OverflowError, OSError, ClassAdException)


def counted(text: bytes) -> bytes:
    return b"%d,%s" % (len(text), text)


def record(attributes: dict[str, bytes]) -> bytes:
    pairs = sorted((name.encode(), value) for name, value in attributes.items())
    return b"C%d," % len(pairs) + b"".join(counted(name) + value for name, value in pairs)


def boolean(value: bool) -> bytes:
    return b"B1" if value else b"B0"


@dataclass(frozen=True)
class Place:
    """An expression and the ads that it is evaluated in."""

    tree: ExprTree
    scope: ClassAd
    target: ClassAd | None = None

    def evaluate(self) -> object:
        return self.tree.eval(self.scope, self.target)

    def literal(self) -> ExprTree:
        """It keeps the value's kind, though not a relative time's fraction."""
        return self.tree.simplify(self.scope, self.target)

    def within(self, pattern: str) -> "Place":
        """An expression about this one's value, which it calls `v`."""
        holder = ClassAd()
        holder["v"] = self.literal()
        return Place(ExprTree(pattern), holder)

    def is_relative_time(self) -> bool:
        return repr(self.literal()).startswith("relTime")

    def is_scope_of_its_list(self) -> bool:
        """A list that reaches Python has forgotten where it was written."""
        text = repr(self.scope).lower()
        only_scope = self.target is None and text.count("[ ") == 1 and "eval" not in text
        return only_scope or bool(re.fullmatch("{.*}", repr(self.tree)))


def scalar(value: object, place: Place) -> bytes:
    if isinstance(value, Value):
        return b"U" if value is Value.Undefined else b"E"
    if isinstance(value, bool):
        return boolean(value)
    if isinstance(value, int):
        return b"I%d;" % value
    if isinstance(value, str):
        return b"S" + counted(value.encode())
    if isinstance(value, float):
        return (b"G%.17g;" if place.is_relative_time() else b"R%.17g;") % value
    # A `datetime` has lost its offset, and all but 32 bits of its seconds.
    seconds, offset = (place.within(part).evaluate() for part in ["int(v)", "splitTime(v).Offset"])
    if not isinstance(value, datetime) or type(seconds) is not int or type(offset) is not int:
        raise Unsupported
    return b"A%.17g,%d;" % (seconds, offset)


def may_depend_on_itself(name: str, ads: list[ClassAd]) -> bool:
    reached: set[str] = set()
    waiting = [name]
    while waiting:
        current = waiting.pop()
        text = " ".join(repr(ad.lookup(current)) for ad in ads if current in ad)
        # A word before `=` is defined there, and not used.
        used = set(re.findall(r"\b\w+\b(?! = )", text.lower())) - reached
        reached |= used
        waiting.extend(used)
    return name.lower() in reached


class Encoder:
    """Evaluates one ad into the canonical encoding."""

    def __init__(self) -> None:
        self.nodes = 0

    def ad(self, ad: ClassAd, target: ClassAd | None = None, depth: int = 1) -> bytes:
        places = {name: Place(ad.lookup(name), ad, target) for name in ad}
        # The binding evaluates a copy, so a cycle through an ad in that is noticed one round late.
        holders = [name for name, place in places.items() if "[ " in repr(place.tree)]
        if any(may_depend_on_itself(name, [ad, target or ClassAd()]) for name in holders):
            raise Unsupported
        return record({name: self.evaluated(place, depth) for name, place in places.items()})

    def evaluated(self, place: Place, depth: int) -> bytes:
        if depth > MAX_NESTING:
            return b"E"
        try:
            value = place.evaluate()
        except ClassAdException:
            return b"E"
        except UnicodeDecodeError as error:
            if not repr(place.literal()).startswith('"'):
                raise
            return b"S" + counted(error.object)
        return self.converted(value, place, "", depth)

    def converted(self, value: object, place: Place, subscripts: str, depth: int) -> bytes:
        """Encodes what the binding made of a value, or of the element at `subscripts` in it."""
        self.nodes += 1
        if self.nodes > MAX_NODES:
            raise Unsupported
        if depth > MAX_NESTING:
            return b"E"
        if isinstance(value, ClassAd):
            return self.ad(cut_off(value), None, depth + 1)
        if isinstance(value, list):
            return b"L%d," % len(value) + b"".join(
                self.converted(element, place, f"{subscripts}[{index}]", depth + 1)
                for index, element in enumerate(value)
            )
        if isinstance(value, ExprTree):
            if not place.is_scope_of_its_list():
                raise Unsupported
            return self.evaluated(Place(value, place.scope, place.target), depth)
        if subscripts and isinstance(value, float | datetime):
            return self.evaluated(place.within("v" + subscripts), depth)
        return scalar(value, place)


def cut_off(nested: ClassAd) -> ClassAd:
    alone = ClassAd()
    for name in nested:
        alone[name] = nested.lookup(name)
    return alone


def parse_long(text: str) -> ClassAd:
    # The binding ends an ad at a blank line, and passes over one that it cannot read in silence.
    lines = [line.lstrip(C_SPACE) for line in text.split("\n")]
    lines = [line.removesuffix("\r") for line in lines if line and not line.startswith("#")]
    # It also trims a line, which can change what a backslash before its last quote means.
    # And it takes a name that starts with a quote, which the library's own reader does not.
    if any(line != line.rstrip(C_SPACE) or line.startswith("'") for line in lines):
        raise Unsupported
    if not all(list(classad2.parseAds(line, ParserType.Old)) for line in lines):
        raise Rejected
    return next(classad2.parseAds("\n".join(lines), ParserType.Old), ClassAd())


def parse_json(text: str) -> ClassAd:
    # The binding reads files: it takes an empty ad for the end, and ignores what follows an ad.
    members = json.loads(text, strict=False)
    if not isinstance(members, dict) or not members:
        raise Unsupported
    try:
        [ad] = classad2.parseAds(text, ParserType.JSON)
    except ValueError as error:
        raise Rejected from error
    return ad


def parse_new(text: str) -> ClassAd:
    try:
        ad = ClassAd(text)
    except ClassAdException as error:
        raise Rejected from error
    # `ClassAd` ignores whatever follows the first ad, where the library can be asked not to.
    try:
        if repr(ExprTree(f"{{{text}\n,0}}")) == f"{{ {ad!r},0 }}":
            return ad
    except ClassAdException:
        pass
    raise Unsupported


PARSERS = {"new": parse_new, "long": parse_long, "json": parse_json}
PRINTERS = {"print-new": repr, "print-long": ClassAd.printOld, "print-json": ClassAd.printJson}


def parse(encoded: str, form: str) -> ClassAd:
    text = base64.b64decode(encoded).decode()
    if "\0" in text:
        raise Unsupported
    return PARSERS[form](text)


def flattened(ad: ClassAd, name: str) -> bytes:
    # The binding flattens a copy, in which a nested ad no longer sees the ad around it.
    if "[ " in repr(ad.lookup(name)):
        raise Unsupported
    try:
        flat = ad.flatten(ad.lookup(name))
    except ValueError as error:
        if "flatten" not in str(error):
            raise
        return b"E"
    # These values cannot be turned back into their text. A float may have been a relative time.
    could_be_a_time = isinstance(flat, float) and "time" in repr(ad).lower()
    if could_be_a_time or isinstance(flat, list | ClassAd | datetime):
        raise Unsupported
    holder = ClassAd()
    holder["v"] = flat
    return b"S" + counted(repr(holder.lookup("v")).encode())


def accepts(ad: ClassAd, other: ClassAd) -> bool:
    if "Requirements" in ad:
        place = Place(ad.lookup("Requirements"), ad, other)
        # To the binding a relative time is a float, and so true. To the library it is not.
        if isinstance(place.evaluate(), float) and place.is_relative_time():
            raise Unsupported
    return bool(other.matches(ad))


def match(left: ClassAd, right: ClassAd) -> bytes:
    if SEES_SIDES.search(repr(left) + repr(right)):
        raise Unsupported
    return record(
        {
            "left": Encoder().ad(left, right),
            "leftMatchesRight": boolean(accepts(right, left)),
            "right": Encoder().ad(right, left),
            "rightMatchesLeft": boolean(accepts(left, right)),
            "symmetricMatch": boolean(left.symmetricMatch(right)),
        }
    )


def answer(request: dict[str, Any]) -> dict[str, str]:
    try:
        ad = parse(request["ad"], request["form"])
        if request["op"] == "match":
            value = match(ad, parse(request["partner"], request["form"]))
        elif request["op"] == "flatten":
            value = record({name: flattened(ad, name) for name in ad})
        elif request["op"] in PRINTERS:
            value = b"S" + counted(PRINTERS[request["op"]](ad).encode())
        else:
            value = Encoder().ad(ad)
    except Rejected:
        return {"outcome": "rejected"}
    except UNCARRIED:
        return {"outcome": "unsupported"}
    return {"outcome": "value", "value": base64.b64encode(value).decode()}


def main() -> None:
    sys.stdin.readline()
    introduction = {
        "protocol": 1,
        "name": "classad2",
        "version": classad2.version(),
        "operations": ["evaluate", "match", "flatten", *PRINTERS],
        "forms": list(PARSERS),
    }
    print(json.dumps(introduction), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps({"id": request["id"], **answer(request)}), flush=True)


if __name__ == "__main__":
    main()
