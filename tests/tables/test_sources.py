"""Frames of other libraries, and tables that come as many files."""

from datetime import datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys import Recommender
from recsys.errors import InputError
from recsys.tables.options import ReadOptions
from tests.tables.reading import read_items, read_ratings, read_tags

ROWS = pd.DataFrame(
    {
        "user": ["ann", "bob", "ann", "cy"],
        "item": ["007", "7", "8", "007"],
        "rating": [4.0, 2.5, 5.0, 1.0],
        "time": pd.date_range("2024-01-01", periods=4, freq="7h"),
    }
)


def rows_of(table):
    return sorted(table.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        lambda rows: pa.table(rows).to_reader(),
        pl.from_pandas,
        lambda rows: pl.from_pandas(rows).cast(
            {"user": pl.Categorical, "rating": pl.Decimal(4, 2)}
        ),
        duckdb.from_df,
    ],
)
def test_any_arrow_frame_reads_as_pandas_does(convert):
    pd.testing.assert_frame_equal(read_ratings(convert(ROWS)), read_ratings(ROWS))


def test_polars_serves_wherever_a_table_does(tmp_path):
    items = pl.DataFrame({"item": ["007", "7", "8"], "tags": [["a", "b"], ["a"], []]})
    rec = Recommender.build(tmp_path, ratings=pl.from_pandas(ROWS), items=items)
    assert rec.item("007")["tags"] == ["a", "b"]
    rec.update(ratings=pl.DataFrame({"user": ["dee"], "item": ["7"], "rating": [5]}))
    for among in (items[:1], items["item"][:1], items.to_arrow()["item"][:1]):
        assert rec.recommend("dee", among=among)["item"].tolist() == ["007"]
    with pytest.raises(InputError, match="collect"):
        rec.rebuild(ratings=items.lazy())


@given(
    cuts=st.lists(st.integers(0, 4), max_size=3),
    kinds=st.permutations(["csv", "parquet", "jsonl", "csv.gz"]),
)
def test_a_folder_is_its_files_in_any_format_and_order_of_columns(tmp_path_factory, cuts, kinds):
    folder, ends = tmp_path_factory.mktemp("days"), [0, *sorted(cuts), 4]
    for day, kind in enumerate(kinds[: len(cuts) + 1]):
        part, path = ROWS.iloc[ends[day] : ends[day + 1], :: (-1) ** day], folder / f"{day}.{kind}"
        if kind == "jsonl":
            part.to_json(path, orient="records", lines=True, date_format="iso")
        else:
            (part.to_parquet if kind == "parquet" else part.to_csv)(path, index=False)
    for source in (folder, f"{folder}/*"):
        assert rows_of(read_ratings(source)) == rows_of(read_ratings(ROWS))


def test_a_rebuild_finds_the_new_days_file(tmp_path):
    (days := tmp_path / "data" / "orders").mkdir(parents=True)
    (days / "1.csv").write_text("user,item\n1,a\n2,a\n2,b\n")
    (days / "notes.md").write_text("Exported nightly")
    (days.parent / "customers.csv").write_text("user,name\n")
    rec = Recommender.build(tmp_path / "model", days.parent)
    assert all(name in "".join(rec.summary.lines()) for name in ("notes.md", "customers.csv"))
    (days / "2.csv").write_text("user,item\n3,a\n,b\n")
    with pytest.raises(InputError, match=r"2\.csv, line 3: the user is blank"):
        rec.rebuild()
    (days / "2.csv").write_text("user,item,rating\n3,a,1\n")
    with pytest.raises(InputError, match=r"1\.csv has no column 'rating'"):
        rec.rebuild()
    (days / "2.csv").write_text("user,item\n3,a\n")
    rec.rebuild()
    assert rec.recommend(3)["item"].tolist() == ["b"]


def test_parquet_parts_keep_their_own_types_columns_and_partitions(tmp_path):
    for item, columns in (("007", {"price": [4]}), ("7", {"price": [4.5], "colour": ["red"]})):
        (tmp_path / f"item={item}").mkdir()
        pd.DataFrame(columns).to_parquet(tmp_path / f"item={item}" / "part-0.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert rows_of(read_items(tmp_path).fillna("")) == [("007", 4, ""), ("7", 4.5, "red")]
    (tmp_path / "_delta_log").mkdir()
    for source in (tmp_path, f"{tmp_path}/*/*.parquet"):
        with pytest.raises(InputError, match="Delta table"):
            read_items(source)


def test_decimal_ids_are_plain_numbers():
    ids = pa.array([Decimal(2), Decimal(0), Decimal(100)], pa.decimal128(38, 9))
    assert read_ratings(pa.table({"user": ids, "item": ids}))["item"].tolist() == [2, 0, 100]


def test_a_workbooks_times_survive_a_first_cell_at_midnight(tmp_path):
    times = [datetime(2024, 1, 1), datetime(2024, 1, 2, 18), datetime(2024, 1, 2, 9)]
    rows = pd.DataFrame({"user": 1, "item": 1, "rating": [3, 5, 1], "time": times})
    rows.to_excel(tmp_path / "ratings.xlsx", index=False)
    assert read_ratings(tmp_path / "ratings.xlsx")["rating"].tolist() == [5]


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-01 12:00:00 UTC+02:00",
        "2024-03-01T12:00:00 UTC+2",
        "Fri Mar 01 2024 12:00:00 GMT+0200 (Eastern European Standard Time)",
        "1 March 2024 06:30 GMT-0330",
    ],
)
def test_an_offset_from_utc_has_its_everyday_sign(time):
    read = read_ratings(pd.DataFrame({"user": [1], "item": [1], "time": [time]}))
    assert read["timestamp"].tolist() == [pd.Timestamp("2024-03-01 10:00").timestamp()]


@pytest.mark.parametrize(
    "cell",
    [
        '{"indie": 2, "puzzle": 1}',
        "[{'id': 4, 'name': 'indie', 'count': 2}, {'id': 5, 'name': 'puzzle', 'count': 1}]",
        {"indie": 2, "puzzle": 1},
        [{"name": "indie", "weight": 2}, {"name": "puzzle", "weight": 1}],
    ],
)
def test_tags_as_objects_with_weights(cell):
    rows = {"item": [1, 2], "tags": [cell, None]}
    for frame in (pd.DataFrame(rows), pa.table(rows)):
        assert rows_of(read_tags(frame)) == [(1, "indie"), (1, "indie"), (1, "puzzle")]


def test_large_counts_of_tags_keep_their_proportions():
    rows = pd.DataFrame({"item": [1, 1, 1, 2], "tag": [*"abca"], "count": [80_000, 8000, 3, 7]})
    assert read_tags(rows).value_counts(sort=False).tolist() == [100, 10, 1, 7]


def test_an_option_for_one_table_leaves_the_others_alone(tmp_path, save, cli):
    ratings, items = save("1,7,4\n2,8,5\n", "r.csv"), save("Café;7\nThé;8\n".encode("cp1252"))
    own = ["--items-options", "item-column=2,title-column=1,encoding=cp1252"]
    assert cli("build", tmp_path / "m", "--ratings", ratings, "--items", items, *own).status == 0
    assert cli("rebuild", tmp_path / "m").status == 0
    assert Recommender.open(tmp_path / "m").item(7)["title"] == "Café"


def test_skipping_bad_rows_builds_from_no_fraction(save):
    path = save("user,item,stars\n1,1,4\n1,2,good\n2,1,bad\n2,2,fine\n")
    with pytest.raises(InputError, match=r"3 of 4 rows are bad.*'stars'.*--rating-column"):
        read_ratings(path, ReadOptions(skip_bad_rows=True))
