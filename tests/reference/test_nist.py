"""NIST's certified linear regressions, through HTTP."""

import pytest

from tests.data import data_path, expected

NAMES = [
    *["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"],
    *[f"Wampler{number}" for number in range(1, 6)],
]


@pytest.mark.parametrize("name", NAMES)
def test_twelve_digits_of_estimates_and_ten_of_standard_errors(api, name):
    case = expected("nist_certified")["datasets"][name]
    api.upload("nist", data_path(f"nist/{name}.csv"))
    is_polynomial = (case["degree"] or 1) > 1
    basis = {"x": {"kind": "polynomial", "degree": case["degree"]}} if is_polynomial else {}
    model = api.fit("nist", "nist", "y", intercept=case["intercept"], basis=basis)

    certified = zip(case["coefficients"], case["standard_deviations"], strict=True)
    for term, (estimate, error) in zip(model["coefficients"], certified, strict=True):
        assert term["estimate"] == pytest.approx(float(estimate), rel=1e-12, abs=0)
        # An exact fit is certified as 0, which has no significant digits.
        slack = 0 if float(error) else 1e-10
        assert term["std_error"] == pytest.approx(float(error), rel=1e-10, abs=slack)
