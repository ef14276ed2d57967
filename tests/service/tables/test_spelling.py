"""What typing a column would lose, or leave unsaid."""

import unicodedata

import pytest

from tests.api import CSV, ok, warning_codes
from tests.service.tables.reading import Read, refused

RELEASES = "release,seconds\n" + "3.1,1.5\n3.10,5.5\n3.9,7.5\n" * 3


@pytest.mark.parametrize(
    "cells",
    [("3.1", "3.10"), ("250", "250.00"), ("038.9", "38.9"), ("1E3", "1000"), ('"3,1"', '"3,10"')],
)
@pytest.mark.parametrize("n_between", [0, 5000])
def test_two_spellings_of_one_number_are_named(cells, n_between):
    text = f"v,n\n{cells[0]},1\n" + "7,1\n" * n_between + f"{cells[1]},1\n"
    assert "type=v:text" in Read(text).warnings["spelling_lost"]
    kept = Read(text, types=("v:text",))
    assert (kept.columns["v"][-1], kept.warnings) == (cells[1].strip('"'), {})


@pytest.mark.parametrize(
    "cells", ["3.10 3.20 3.25", "3.10 3.9 31", "1.0 2.25 10", "005.5 012.5", "0.5 .5", "1E3 2"]
)
def test_zeros_that_merge_nothing_go_unremarked(cells):
    table = Read("v\n" + cells.replace(" ", "\n"))
    assert (table.columns["v"], table.warnings) == ([float(c) for c in cells.split()], {})


def test_levels_read_as_text_stay_apart_and_evaluate_says_when_they_cannot(api):
    api.upload("releases", RELEASES, type="release:text")
    api.fit("releases", "releases", "seconds")
    reply = ok(api.post("/v1/models/releases/predict", content="release\n3.1\n3.10\n", headers=CSV))
    assert reply["predictions"] == pytest.approx([1.5, 5.5])
    test = RELEASES
    api.upload("test", test)
    assert "spelling_lost" in warning_codes(api.evaluate("releases", "test"))
    api.upload("test", test, type="release:text")
    scores = api.evaluate("releases", "test")
    assert (scores["mse"], scores["warnings"]) == (pytest.approx(0), [])


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *[(cell, "2024-03-01") for cell in ("2024-03", "2024/3", "03/2024", "2024M03", "202403")],
        *[(cell, "2024-03-01") for cell in ("Mar 2024", "March 2024", "2024-Mar")],
        *[(cell, "2024-07-01") for cell in ("2024Q3", "2024-Q3", "Q3 2024")],
        ("20240131", "2024-01-31"),
        ("31JAN2024", "2024-01-31"),
        ("20240131T083000Z", "2024-01-31T08:30:00"),
        ("20240131083000", "2024-01-31T08:30:00"),
    ],
)
def test_short_dates_are_named_and_read_when_asked_for(cell, moment):
    text = f"month,n\n{cell},1\n,2\n"
    assert "type=month:date" in Read(text).warnings["possible_dates"]
    table = Read(text, types=("month:date",))
    assert (table.columns["month"], table.warnings) == ([moment, None], {})


@pytest.mark.parametrize("cell", ["20241331", "2024-13", "202403", "12345678", "Room 2024"])
def test_codes_are_no_dates(cell):
    assert Read(f"code,n\n{cell},1\n").warnings == {}


@pytest.mark.parametrize("text", ["m\nJan-24", "w\n2024-W05", "date\n31012024", "date\n3 août 24"])
def test_dates_that_cannot_be_read_are_named(text):
    assert "2024-01-31" in Read(text).warnings["possible_dates"]


def test_an_impossible_short_date_is_refused():
    refused("type_mismatch", "day,n\n20240131,1\n20240231,2\n", types=("day:date",))


def test_a_model_on_short_dates_predicts_them(api):
    api.upload("days", "day,n\n20240130,1\n20240131,2\n20240202,4\n", type="day:date")
    api.fit("days", "days", "n")
    reply = ok(api.post("/v1/models/days/predict", content="day\n20240201\n", headers=CSV))
    assert reply["predictions"] == pytest.approx([3])
    assert api.predict("days", [{"day": "2024-02"}])["predictions"] == pytest.approx([3])


def test_request_fields_are_normalised_as_the_data_are(api):
    no, yes, name, gap = (unicodedata.normalize("NFD", s) for s in ("refusé", "validé", "é", "né"))
    table = {"x": range(7), name: [no, no, yes, no, yes, yes, gap]}
    assert api.upload("avis", table, missing=gap)["columns"][1]["n_missing"] == 1
    model = api.fit("avis", "avis", name, "logistic", positive=no)
    assert model["coefficients"][1]["estimate"] < 0
    loss = {no: {no: 0, yes: 1000}, yes: {no: 1, yes: 0}}
    assert api.predict("avis", [[4]], loss=loss)["decisions"] == ["refusé"]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("possible_missing_marker", "a,n\nx,1\ny,2\nNA,3\n"),
        ("numbers_with_units", "a,n\n12 kg,1\n13 kg,2\n"),
        ("similar_categories", "a,n\nRome,1\nrome,2\n"),
        ("duplicate_column", "a,a\n1,2\n"),
        ("mixed_conventions", 'a,b\n1.5,"2,5"\n'),
        ("percent_as_fraction", "a,n\n12%,1\n"),
        ("two_digit_year", "a,n\n31/12/24,1\n"),
        ("digits_lost", "a,n\n123456789012345678901,1\n"),
        ("possible_serial_dates", "date,n\n45000,1\n"),
    ],
)
def test_each_doubt_about_cells_has_its_warning(code, text):
    assert list(Read(text).warnings) == [code]


@pytest.mark.parametrize(
    ("code", "file", "options"),
    [
        ("ambiguous_number", 'a,n\n"1,234",1\n', {}),
        ("ambiguous_date", "a,n\n01/02/2024,1\n", {}),
        ("bad_header", "a" * 1001 + ",n\n1,2\n", {}),
        ("no_rows", "a,b\n", {}),
        ("unknown_column", "a\n1\n", {"types": ("b:text",)}),
        ("unsupported_format", "%PDF-1.7", {}),
        ("invalid_gzip", b"\x1f\x8b\x08", {}),
        ("not_a_table", '{"a": 1}', {"format": "json"}),
        ("nested_value", '[{"a": [1]}]', {"format": "json"}),
    ],
)
def test_each_refusal_has_its_code(code, file, options):
    refused(code, file, **options)


def test_a_fit_repeats_the_warning_where_the_spellings_would_be_levels(api):
    api.upload("releases", RELEASES)
    as_levels = api.fit("merged", "releases", "seconds", categorical=["release"])
    assert "spelling_lost" in warning_codes(as_levels)
    assert "spelling_lost" not in warning_codes(api.fit("merged", "releases", "seconds"))


def test_among_many_values_only_a_fit_on_levels_minds_the_spelling(api):
    text = "v,n\n3.10,1\n" + "".join(f"{i}.1,{i}\n" for i in range(99))
    assert api.upload("many", text)["warnings"] == []
    assert "spelling_lost" in warning_codes(api.fit("many", "many", "n", "knn", categorical=["v"]))


@pytest.mark.parametrize("rows", ["3.10,5.5\n3.9,7.5\n", "3.10,5.5\n" * 2, "3.1,1.5\n3.9,7.5\n"])
def test_evaluate_finds_the_levels_as_the_test_file_spelled_them(api, rows):
    api.upload("releases", RELEASES, type="release:text")
    api.fit("spelled", "releases", "seconds")
    assert api.upload("test", "release,seconds\n" + rows)["columns"][0]["type"] == "number"
    scores = api.evaluate("spelled", "test")
    assert (scores["mse"], scores["warnings"]) == (pytest.approx(0), [])


@pytest.mark.parametrize(
    ("old", "new", "codes"),
    [
        ("3.1", "3.10", {"spelling_lost"}),
        ("3.10", "3.1", {"spelling_lost"}),
        ("3.2", "3.1,1\n3.10", {"spelling_lost"}),
        ("3.10", "3.10", set()),
        ("3.1", "3.20", set()),
    ],
)
def test_an_append_says_when_it_merges_two_spellings(api, old, new, codes):
    api.upload("grown", f"release,seconds\n{old},1\n3.9,2\n3.9,4\n")
    rows = f"release,seconds\n{new},3\n"
    assert warning_codes(ok(api.post("/v1/datasets/grown/rows", content=rows))) == codes
    fit = api.fit("grown", "grown", "seconds", categorical=["release"])
    assert warning_codes(fit) & {"spelling_lost"} == codes


def test_groups_that_merge_are_remarked(api):
    api.upload("runs", "release,x,y\n" + "3.1,1,2\n3.10,2,5\n3.9,4,7\n3.9,5,7\n" * 2)
    by_release = {"method": "group", "column": "release", "folds": 2}
    fit = api.fit("runs", "runs", "y", features=["x"], validation=by_release)
    assert "spelling_lost" in warning_codes(fit)
    assert "spelling_lost" in warning_codes(api.evaluate("runs", "runs", by="release"))


@pytest.mark.parametrize(
    ("query", "body", "warns"),
    [
        ("", '{"rows": [{"release": 3.10}]}', True),
        ("", '{"rows": [["3.9"], [3.10]]}', True),
        ("?format=jsonl", '{"release": "3.9"}\n{"release": 3.10}', True),
        ("", '{"rows": [{"release": "3.10"}]}', False),
    ],
)
def test_predict_says_when_a_level_comes_as_a_json_number(api, query, body, warns):
    api.upload("releases", RELEASES, type="release:text")
    api.fit("spelled", "releases", "seconds")
    headers = {} if query else {"content-type": "application/json"}
    reply = ok(api.post(f"/v1/models/spelled/predict{query}", content=body, headers=headers))
    assert ("spelling_lost" in warning_codes(reply)) == warns


@pytest.mark.parametrize(
    ("cells", "warns"),
    [("3.1, 3.10", True), ('"a", 3.10', True), ('"3.1", "3.10"', False), ("3, 4.0, null", False)],
)
def test_json_numbers_that_are_made_text_have_lost_their_spelling(cells, warns):
    table = Read(f'{{"r": [{cells}]}}', format="json", types=("r:text",))
    assert ("spelling_lost" in table.warnings) == warns


LONG_CODES = ["100000000000000001", "100000000000000002"]


@pytest.mark.parametrize(
    "cells",
    [[f"{code}.0" for code in LONG_CODES], [*LONG_CODES, "1.5"], ["-9007199254740993", "1e-3"]],
)
def test_a_whole_number_that_a_float_rounds_is_named(cells):
    text = "code\n" + "\n".join(cells)
    assert "type=code:text" in Read(text).warnings["digits_lost"]
    assert Read(text, types=("code:text",)).columns["code"] == cells


def test_a_long_json_integer_among_floats_is_named():
    assert "digits_lost" in Read(f'{{"code": [{LONG_CODES[0]}, 1.5]}}', format="json").warnings


@pytest.mark.parametrize("cells", [LONG_CODES, [f"{2**60}.0", "1.5"], ["1.2345678901234567e17"]])
def test_long_numbers_that_lose_nothing_go_unremarked(cells):
    assert Read("code\n" + "\n".join(cells)).warnings == {}


@pytest.mark.parametrize(
    ("old", "new", "warns"),
    [
        (LONG_CODES[0], "1.5", True),
        ("1.5", LONG_CODES[0], True),
        (*LONG_CODES, False),
        ("7", "1.5", False),
    ],
)
def test_an_append_says_when_it_rounds_codes(api, old, new, warns):
    api.upload("coded", f"code,n\n{old},1\n")
    reply = ok(api.post("/v1/datasets/coded/rows", content=f"code,n\n{new},2\n"))
    assert warning_codes(reply) == ({"digits_lost"} if warns else set())


@pytest.mark.parametrize("cell", ["{}.0", '"{}.0"', '"{},0"'])
def test_short_dates_that_pandas_made_floats_are_named_and_read(cell):
    text = f"date,n\n{cell.format(20240131)},1\n,2\n{cell.format(20240202)},3\n"
    assert "type=date:date" in Read(text).warnings["possible_dates"]
    table = Read(text, types=("date:date",))
    assert (table.columns["date"], table.warnings) == (["2024-01-31", None, "2024-02-02"], {})
