from tests.api import ok, refusal


def test_a_header_is_read_though_the_cells_are_ambiguous_and_nothing_is_stored(api):
    table = "Visits\n\nday;who\n03/04/2026;007\n05/04/2026;008\n"
    refusal(api.try_upload("visits", table), 422, "ambiguous_date")
    header = ok(api.post("/v1/tables/header", content=table))
    assert (header["columns"], header["n_rows"]) == (["day", "who"], 2)
    assert header["read_as"]["header_row"] == 3
    assert [dataset["name"] for dataset in ok(api.get("/v1/datasets"))["items"]] == ["homes"]


def test_it_takes_the_options_and_refusals_of_an_upload(api):
    header = ok(api.post("/v1/tables/header?header_row=none", content="a,b\n1,2\n"))
    assert (header["columns"], header["n_rows"]) == (["column_1", "column_2"], 2)
    refusal(api.post("/v1/tables/header", content=""), 422, "no_rows")
