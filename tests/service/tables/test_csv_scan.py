"""The compiled scan, with its shortcut for numbers, against the same walk in plain Python."""

import numpy as np
import pytest

from nearfit.tables.sources import csv_kernel, csv_scan

CELLS = [
    *("1", "-2.5", "1.234", "-0.234", "3.10", "7.", ".5", "-", "-.5", "+4", "1.2.3", "4-", "1e9"),
    *("007", "-007", "1" * 18, "1" * 19, "1" * 32, "0." + "1" * 30, "1" * 32 + ".5", "1" * 40),
    *("", " ", " 1", "1 ", "é", '"a,b"', '"a""b"', 'a"b', '"a\nb"', '""', '"', "x" * 1100),
]


@pytest.mark.parametrize("keep_empty", [False, True])
@pytest.mark.parametrize("delimiter", [",", "."])
def test_a_csv_is_scanned_alike_before_its_kernel_is_compiled(monkeypatch, keep_empty, delimiter):
    random, walk = np.random.default_rng(0), csv_kernel.walk
    for _ in range(150):
        ending = random.choice(["\n", "\r\n", "\r", "\n\n"])
        rows = [delimiter.join(random.choice(CELLS, 3)) for _ in range(2)]
        text = (ending.join(rows) + "\n" * random.choice([0, 40])).encode()
        body, scans = csv_scan.CsvBody(text, 0, delimiter, 3, 3, keep_empty), []
        for run in (walk.compiled(), walk.as_python):
            monkeypatch.setattr(csv_scan, "walk", run)
            with np.errstate(all="ignore"):
                scans.append((vars(found := body.scan()), body.strict_form(found)))
        np.testing.assert_equal(*scans)


@pytest.mark.parametrize("odd", ["1e5", "007.125", "9" * 37 + ".125"])
def test_one_odd_cell_among_measurements_leaves_them_numbers(odd):
    text = f"0.125\n{odd}\n".encode()
    assert not csv_scan.CsvBody(text, 0, ",", 1, 1, False).scan().may_spell_twice(0)
