"""Saying how a file is read, in the page's words."""

from playwright.sync_api import expect

from tests.api import ok
from tests.integration.workbench.user import also_in_firefox

OPTIONS = "Name, and how the file is read"


def names(api):
    return [dataset["name"] for dataset in ok(api.get("/v1/datasets"))["items"]]


def test_header_last_row_missing_words_type_and_name(user, api):
    lines = ["a,b,c", "zip,size,kind", "1067,-999,x", "2011,4,none", "3000,5,y", "9,9,checked"]
    user.visit().drop(user.file("продажи.csv", "\n".join(lines))).unfold(OPTIONS)
    user.fill("Header is on line", 2).fill("Last line of data", 5)
    user.fill("Words that mean “no value”", "-999\nnone").fill("Dataset name", "sales")
    user.press("Read the file again").choose("Type of zip", "Text")
    assert names(api) == ["sales"]
    assert [list(row.values()) for row in api.rows("sales")] == [
        ["1067", None, "x"],
        ["2011", 4, None],
        ["3000", 5, "y"],
    ]
    user.choose("Type of kind", "Number")
    expect(user.alert).to_contain_text("Data row 1 has “x” in “kind”")
    assert user.chosen("Type of kind") == "Text"
    user.choose("Type of size", "Number")
    expect(user.alert).to_have_count(0)


def test_files_with_other_letters_get_names_of_their_own(user, api):
    user.visit()
    for name in ("продажи.csv", "売上.csv", "Café menü.csv"):
        user.drop(user.file(name, "a,b\n1,2\n3,4\n"))
    assert len(names(api)) == 3 and "Cafe-menu" in names(api)


@also_in_firefox
def test_options_do_not_carry_over_to_the_next_file(user, api):
    user.visit().drop(user.file("german.csv", "day;sum\n01/02/2026;1.250\n02/02/2026;2.500\n"))
    user.press("Day first").unfold(OPTIONS).choose("Decimal mark", "Comma, as in 1,25")
    user.press("Read the file again")
    assert api.rows("german")[0] == {"day": "2026-02-01", "sum": 1250}
    user.drop(user.file("american.csv", "day,sum\n01/02/2026,1.250\n01/03/2026,2.500\n"))
    user.press("Month first")
    assert api.rows("american")[0] == {"day": "2026-01-02", "sum": 1.25}


def test_repeated_warnings_are_one_and_are_mended_in_one_press(user, api):
    table = "a,b,c\n" + "x,y,z\nu,v,w\n" * 5 + "NA,NA,NA\n"
    user.visit().drop(user.file("gaps.csv", table))
    warning = user.page.locator(".notice.warning")
    expect(warning).to_have_count(1)
    expect(warning).to_contain_text("Likewise “b” and “c”")
    expect(warning).not_to_contain_text("missing=")
    user.press("Treat as missing")
    expect(warning).to_have_count(0)
    assert [column["n_missing"] for column in ok(api.get("/v1/datasets/gaps"))["columns"]] == [
        1
    ] * 3


def test_a_refused_file_is_explained_without_the_apis_words(user):
    user.visit()
    for name, content, said in [
        ("a.pdf", "%PDF-1.7", "not a table"),
        ("empty.csv", "a,b\n", "no data row"),
        ("ragged.csv", "a,b\n1,2\n3,4\n5,6\n7,8,9\n", "Line 5 has 3 cells"),
    ]:
        user.drop(user.file(name, content))
        expect(user.alert).to_contain_text(said)
        for jargon in ("curl", "header_row", "last_row", "format=", "body"):
            expect(user.alert).not_to_contain_text(jargon)
    user.press("End the data at line 4")
    expect(user.card("ragged")).to_contain_text("3 rows")
