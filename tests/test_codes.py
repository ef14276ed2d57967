"""Clients branch on the codes of problems and warnings, so some test must name each."""

import ast

from nearfit_core.base import errors
from tests.data import ROOT

CARRIERS = {"Notice", "problem"} | {
    name
    for name, value in vars(errors).items()
    if isinstance(value, type) and issubclass(value, errors.NearfitError)
}


def nodes(*folders):
    for folder in folders:
        for path in (ROOT / folder).rglob("*.py"):
            yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def texts(among):
    constants = [node.value for node in among if isinstance(node, ast.Constant)]
    raw = {value.decode("latin-1") for value in constants if isinstance(value, bytes)}
    return raw | {value for value in constants if isinstance(value, str)}


def test_every_code_is_named_by_a_test():
    calls = (node for node in nodes("core", "service") if isinstance(node, ast.Call))
    leading = [call.args[:2] for call in calls if getattr(call.func, "id", None) in CARRIERS]
    codes = {text for text in texts(a for pair in leading for a in pair) if text.isidentifier()}
    assert {"column_skipped", "single_class", "memory_budget"} <= codes
    assert sorted(codes - texts(nodes("tests"))) == []
