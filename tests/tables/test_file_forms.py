"""However a table was saved, it reads the same, or the error says why not."""

import gzip
import json
import os
import threading

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recsys.errors import InputError
from recsys.tables.options import ReadOptions
from recsys.tables.read import read_ids, read_tables
from recsys.tables.sources import find_sources
from tests.frames import with_text
from tests.tables.reading import read_items, read_ratings, read_tags

HEADER = "user,item,rating,timestamp\n"
BODY = "1,007,4.5,1706659200\n1,é8,3,1706745600\n0,007,0.5,1707868800\n"
CLEAN = HEADER + BODY
EXPECTED = pd.DataFrame(
    {
        "user": [1, 1, 0],
        "item": ["007", "é8", "007"],
        "rating": [4.5, 3.0, 0.5],
        "timestamp": [1706659200.0, 1706745600.0, 1707868800.0],
    }
).pipe(with_text)


def with_times(*times):
    lines = [line.rsplit(",", 1)[0] for line in BODY.splitlines()]
    return HEADER + "".join(f"{line},{time}\n" for line, time in zip(lines, times, strict=True))


def cells(template, delimiter=","):
    rows = (line.split(",") for line in CLEAN.splitlines())
    return "".join(delimiter.join(map(template.format, row)) + "\n" for row in rows)


FORMS = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "double colons": BODY.replace(",", "::"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "the same without a header": BODY.replace(",", ";").replace(".", ","),
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "BOM": "\ufeff" + CLEAN,
    "BOM without a header": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Ratings, as of today\n\n" + CLEAN,
    "title without a header": "Ratings\n" + BODY,
    "export details": "Shop,Corner\nExported,2024-03-01\n,,,\n" + CLEAN,
    "total": CLEAN + "Total,,8,\n",
    "padded": cells(" {} "),
    "quoted": cells('"{}"'),
    "quoted and padded": cells(' "{}" '),
    "trailing delimiters": HEADER + BODY.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "joined files": CLEAN.replace("\n0,", f"\n{HEADER}0,"),
    "MovieLens names": "userId,movieId,rating,timestamp\n" + BODY,
    "shop names": "Customer ID,SKU,Stars,Order Date\n" + BODY,
    "other order": EXPECTED.iloc[:, ::-1].to_csv(index=False),
    "pandas' index": EXPECTED.to_csv(),
    "ids as floats": EXPECTED.astype({"user": float}).to_csv(index=False),
    "ISO dates": with_times("2024-01-31", "2024-02-01", "2024-02-14"),
    "zones": with_times("2024-01-31T00:00Z", "2024-02-01 01:00:00 +0100", "2024-02-14 00:00 UTC"),
    "day first": with_times("31/01/2024", "01/02/2024", "14/02/2024"),
    "month first": with_times("1/31/24 12:00 AM", "2/1/24 0:00", "2/14/24"),
    "month names": with_times("31 Jan 2024", '"February 1, 2024"', "14-Feb-24"),
    "digits only": with_times(20240131, 20240201, 20240214),
    "milliseconds": with_times(1706659200000, 1706745600000, 1707868800000),
    "dates among epochs": with_times("2024-01-31", 1706745600, 1707868800),
    "spreadsheet days": with_times(45322, 45323, 45336).replace("timestamp", "date"),
    "JSON Lines": EXPECTED.to_json(orient="records", lines=True),
    "JSON": EXPECTED.to_json(orient="records", indent=2),
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": EXPECTED.to_parquet(),
    "Parquet with an index": EXPECTED.set_index("user").to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(save, form):
    assert_frame_equal(read_ratings(save(FORMS[form])), EXPECTED)


@pytest.mark.parametrize(
    "frame",
    [
        EXPECTED,
        EXPECTED.astype(object),
        EXPECTED.astype({"user": "float32", "item": "category"}),
        EXPECTED.convert_dtypes(dtype_backend="pyarrow"),
        EXPECTED.set_index(["user", "item"]),
        EXPECTED.set_axis(range(4), axis=1),
        EXPECTED.assign(user=[1, "1", 0.0]),
        EXPECTED.assign(timestamp=pd.to_datetime(EXPECTED["timestamp"], unit="s", utc=True)),
    ],
)
def test_dataframes(frame):
    before = frame.copy()
    assert_frame_equal(read_ratings(frame), EXPECTED)
    assert_frame_equal(frame, before)


def test_later_changes_to_a_dataframe_do_not_reach_its_table():
    frame = EXPECTED.copy()
    table = read_ratings(frame)
    frame.loc[0, ["user", "rating"]] = 9
    assert_frame_equal(table, EXPECTED)


@pytest.mark.parametrize("form", ["no header", "double colons", "quoted", "BOM without a header"])
def test_files_large_enough_for_threads(save, form):
    text = FORMS[form].replace("é", "e") + ("\n" + " " * 1000) * 17_000
    table = read_ratings(save(text))
    assert_frame_equal(table, with_text(EXPECTED.assign(item=["007", "e8", "007"])))


@pytest.mark.slow
def test_a_large_file_of_numbers(save):
    rows = np.arange(1_200_000)
    frame = pd.DataFrame({"user": rows // 9, "item": rows % 9, "rating": rows % 5 + 0.5})
    text = frame.to_csv(index=False)
    assert_frame_equal(
        read_ratings(save(text + "0,0,0.5\n"))[:-1], frame[1:].reset_index(drop=True)
    )
    assert read_ratings(save(text + "1,07,1\n"))["item"].tail(2).tolist() == ["2", "07"]
    with pytest.raises(InputError, match="line 1200002: the rating"):
        read_ratings(save(text + "1,7\n"))


def test_nested_dict():
    ratings = {1: {"007": 4.5, "é8": 3}, 0: {"007": 0.5}}
    assert_frame_equal(read_ratings(ratings), EXPECTED.drop(columns="timestamp"))


def test_folder_of_parquet_files(tmp_path):
    EXPECTED[:2].to_parquet(tmp_path / "part.0.parquet")
    EXPECTED[2:].to_parquet(tmp_path / "part.1.parquet")
    assert_frame_equal(read_ratings(tmp_path), EXPECTED)


def test_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert_frame_equal(read_ratings(pipe), EXPECTED)


def test_workbook_with_notes_and_an_offset_table(tmp_path):
    dated = EXPECTED.assign(timestamp=pd.to_datetime(EXPECTED["timestamp"], unit="s"))
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Read me": ["Our ratings"]}).to_excel(book, sheet_name="Notes", index=False)
        dated.to_excel(book, sheet_name="2024", index=False, startrow=2, startcol=1)
    assert_frame_equal(read_ratings(path), EXPECTED)


def test_workbook_with_two_tables_needs_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        EXPECTED.assign(rating=[1, "x", 2]).to_excel(book, sheet_name="2023", startrow=2)
        EXPECTED.to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(InputError, match="2023, 2024; choose one with --sheet"):
        read_ratings(path)
    with pytest.raises(InputError, match="row 5: the rating 'x'"):
        read_ratings(path, ReadOptions(sheet="2023"))
    assert_frame_equal(read_ratings(path, ReadOptions(sheet="2024")), EXPECTED)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_must_be_named(save, encoding):
    path = save(CLEAN.encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read_ratings(path)
    assert_frame_equal(read_ratings(path, ReadOptions(encoding=encoding)), EXPECTED)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (with_times("01/02/2024", "02/02/2024", "03/02/2024"), {}, "line 2: .* --date-order dmy"),
        (with_times("31/01/2024", "01/31/2024", "03/02/2024"), {}, "--date-order"),
        (with_times("2024-01-31", "2024-13-01", 1), {}, "line 3: .*'2024-13-01' is not a date"),
        (with_times("2024-01-31", "now", 1), {}, "line 3: .*'now' is not a date"),
        ('user,item,quantity\n1,2,"1,234"\n', {}, "line 2: '1,234' .* --decimal"),
        ("user;item;quantity\n1;2;1.234\n", {}, "line 2: '1.234' .* --decimal"),
        ("user,item,rating\n1,2,4,5\n1,3,4\n", {}, "line 2: too many cells"),
        ("user,item,rating\n1,2,4,5\n1,3,4,5\n", {}, "line 2: too many cells"),
        ('"user","item"\n"1","2"\n"1","3\n"2","4"\n', {}, "line 3: a quote is not closed"),
        ("kunde,artikel\n1,2\n", {}, "no user column among 'kunde', 'artikel'.* --user-column"),
        ("user,thing\nann,tea\n", {}, "no item column"),
        ("user,item,Item\n1,2,3\n", {}, "two columns named"),
        ("1,2,3,4,5\n", {}, "no header"),
        (CLEAN, {"rating_column": "note"}, "--rating-column names 'note'"),
        (CLEAN, {"encoding": "klingon"}, "unknown encoding"),
        ("", {}, "is empty"),
        (HEADER, {}, "no rows"),
        ('{"user": 1, "item": 2}\n\n{"user": 1,\n', {}, "line 3: not a whole JSON object"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "cannot read"),
        (b"PAR1 broken PAR1", {}, "as Parquet"),
        (b"PK\x03\x04 broken", {}, "as a workbook"),
    ],
)
def test_what_is_unclear_or_broken_is_named(save, content, options, message):
    with pytest.raises(InputError, match=message):
        read_tables(save(content), options=ReadOptions(**options))


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nothing\.csv: No such file"):
        read_ratings(tmp_path / "nothing.csv")


def test_options_settle_what_is_unclear(save):
    path = save("wer;was;wie oft;wann\n1;2;1.234;01/02/2024\n")
    named = {"user_column": "Wer", "item_column": "was", "count_column": "wie oft"}
    named["time_column"] = "wann"
    german = read_tables(path, options=ReadOptions(**named, decimal=",", date_order="dmy"))
    american = read_tables(path, options=ReadOptions(**named, decimal=".", date_order="mdy"))
    assert german.ratings.to_numpy().tolist() == [[1, 2, 1234, 1706745600]]
    assert american.ratings.to_numpy().tolist() == [[1, 2, 1.234, 1704153600]]


def test_columns_by_number(save):
    table = read_tables(save("1,2,1706659200\n"), options=ReadOptions(time_column=3)).ratings
    assert table.to_dict("records") == [
        {"user": 1, "item": 2, "weight": 1, "timestamp": 1706659200}
    ]


def test_quotes_are_text_in_a_file_that_does_not_quote(save):
    tags = ['"Oh Yah"', '"a"=b', 'the "n" word', "two  spaces", "x\x85y\xa0"]
    path = save("".join(f"{item},{tag}\n" for item, tag in enumerate(tags)))
    assert read_tags(path)["tag"].tolist() == tags


def test_lines_are_counted_across_blank_rows_and_cells_with_line_breaks(save):
    path = save('Title\n\nitem,title,note\n1,"two\nlines"\n\n2,short\n,no id,\n')
    with pytest.raises(InputError, match="line 8: the item is blank"):
        read_items(path)


@pytest.mark.parametrize(
    ("content", "columns", "expected"),
    [
        ("item\n3\n3\n1\n", ["item"], [[3], [3], [1]]),
        ("3\n1\n", ["user"], [[3], [1]]),
        ("item\na;b\nc;d\n", ["item"], [["a;b"], ["c;d"]]),
        ("score,item,user\n,b,2\n,b,2\n", ["user", "item"], [[2, "b"], [2, "b"]]),
        ("1,2,4.5\n", ["user", "item"], [[1, 2]]),
        ("item\n", ["item"], []),
    ],
)
def test_lists_of_ids_keep_every_row(save, content, columns, expected):
    assert read_ids(save(content), columns).to_numpy().tolist() == expected


def test_movielens_1m_folder(save, tmp_path):
    save("1::10::5::978300760\n", "ratings.dat")
    save('10::Star Trek: "Generations", The (1994)::Action|Sci-Fi\n', "movies.dat")
    save("1::F::1::10::48067\n", "users.dat")
    tables = read_tables(**find_sources(tmp_path))
    assert tables.items.to_numpy().tolist() == [[10, 'Star Trek: "Generations", The (1994)', 1994]]
    assert tables.tags["tag"].tolist() == ["Action", "Sci-Fi"]


def test_folders_without_one_clear_file(save, tmp_path):
    with pytest.raises(InputError, match="no file with a usual name"):
        find_sources(tmp_path)
    save("", "orders.csv")
    save(json.dumps({}), "events.jsonl")
    with pytest.raises(InputError, match=r"events\.jsonl and orders\.csv"):
        find_sources(tmp_path)
