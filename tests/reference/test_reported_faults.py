"""Faults that users reported in other tools. Each case names its source."""

import json
from pathlib import Path

import pytest

from tests.api import warning_codes
from tests.matching import assert_holds

CASES = json.loads(Path(__file__).with_name("reported_faults.json").read_text(encoding="utf-8"))


def check(step, reply, usual_status):
    status = step.get("status", usual_status)
    assert reply.status_code in (status if isinstance(status, list) else [status]), reply.text
    assert_holds(reply.json(), step.get("has", {}))
    if "warns" in step:
        assert set(step["warns"]) <= warning_codes(reply.json())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_reported_fault_is_absent(api, case):
    name = case["id"]
    api.upload(name, case["csv"])
    check(case["fit"], api.try_fit(name, name, **case["fit"]["request"]), 201)
    for step in case["then"]:
        body = json.dumps(step["request"]) if "request" in step else step.get("raw")
        reply = api.request(
            "POST" if body else "GET",
            f"/v1/models/{name}/{step['route']}",
            content=body,
            headers={"content-type": "application/json"},
        )
        check(step, reply, 200)
