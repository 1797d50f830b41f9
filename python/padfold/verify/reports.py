"""A check's result as JSON and as JUnit XML."""

from __future__ import annotations

import json
import re
from typing import Any
from xml.etree import ElementTree

from padfold.verify.verdicts import CheckResult, FunctionResult, Place, Site

_VERSION = 1
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def _site(site: Site) -> dict[str, Any]:
    file, line, column, _ = site.location
    fields = "op", "type", "index", "value", "source", "resource"
    return {"file": file, "line": line, "column": column} | {x: getattr(site, x) for x in fields}


def _place(place: Place) -> dict[str, Any]:
    return {
        "before": _site(place.before),
        "after": _site(place.after),
        "cause": place.cause and _place(place.cause),
        "since": place.since and _site(place.since),
    }


def _entry(function: FunctionResult) -> dict[str, Any]:
    found = function.counterexample
    return {
        "name": function.name,
        "verdict": function.verdict,
        "reason": function.reason,
        "runs": function.runs,
        "timed_out": function.timed_out,
        "seconds": round(function.seconds, 3),
        "counterexample": found
        and {
            "shapes": [array.shape for array in found.inputs],
            "result": found.result,
            "index": found.index,
            "before": found.before,
            "after": found.after,
        },
        "place": function.place and _place(function.place),
    }


def as_json(result: CheckResult, before: str, after: str) -> str:
    head = {"version": _VERSION, "verdict": result.verdict, "before": before, "after": after}
    rest = {"reorder_sums": result.reorder_sums, "functions": list(map(_entry, result.functions))}
    return json.dumps(head | rest, indent=2) + "\n"


def as_junit(result: CheckResult, before: str, after: str) -> str:
    """A difference is a failure. A function without a proof is skipped, and says why."""
    verdicts = [function.verdict for function in result.functions]
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites,
        "testsuite",
        name=f"padfold check {before} {after}",
        tests=str(len(verdicts)),
        failures=str(verdicts.count("differs")),
        errors="0",
        skipped=str(verdicts.count("tested") + verdicts.count("unknown")),
        time=f"{sum(function.seconds for function in result.functions):.3f}",
    )
    if result.reorder_sums:
        properties = ElementTree.SubElement(suite, "properties")
        ElementTree.SubElement(properties, "property", name="reorder_sums", value="true")
    for function in result.functions:
        seconds = f"{function.seconds:.3f}"
        case = ElementTree.SubElement(
            suite, "testcase", classname=after, name=function.name, time=seconds
        )
        if function.verdict != "proved":
            tag = "failure" if function.verdict == "differs" else "skipped"
            message = f"{function.verdict}: {function.reason}"
            if place := function.place:
                old, new = place.before.location, place.after.location
                message += f"; they part at {old.file}:{old.line} and {new.file}:{new.line}"
                case.attrib.update(file=new.file, line=str(new.line))
            ElementTree.SubElement(case, tag, message=message).text = str(function)
        elif result.reorder_sums:
            ElementTree.SubElement(case, "system-out").text = str(function)
    ElementTree.indent(suites)
    text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(suites, encoding="unicode"))
    # ASCII is the same in whichever encoding a terminal has.
    text = text.encode("ascii", "xmlcharrefreplace").decode()
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
