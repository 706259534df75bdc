import gzip
import re
import tracemalloc
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recsys import limits
from recsys.errors import InputError
from tests.tables.reading import read_ratings, read_tags


@pytest.mark.parametrize(("column", "limit"), [("item", "ID_LENGTH"), ("tag", "TAG_LENGTH")])
def test_length(column, limit):
    longest = "é" * getattr(limits, limit)
    row = pd.DataFrame({"item": ["a"], "tag": ["b"]})
    assert read_tags(row.assign(**{column: longest}))[column][0] == longest
    with pytest.raises(InputError, match=r"row 1: .{,70} longer than 1,000 characters"):
        read_tags(row.assign(**{column: longest + "é"}))


def test_a_gzip_bomb_is_refused_before_it_is_unpacked(save, monkeypatch):
    monkeypatch.setattr(limits, "UNPACK_RATIO_FROM_BYTES", 2**20)
    path = save(gzip.compress(b"1,1\n" * 2**20) * 100)
    tracemalloc.start()
    with pytest.raises(InputError, match="200 times its size"):
        read_ratings(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 2**20


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.UNPACKED_BYTES + 1)
    with pytest.raises(InputError, match="more than 8 GiB"):
        read_ratings(path)


def test_parquet_that_repeats_one_long_text(tmp_path):
    tags = pa.DictionaryArray.from_arrays([0] * 20_000, ["x" * 1_000_000])
    table = pa.table({"item": [1] * len(tags), "tag": tags})
    pq.write_table(table, path := tmp_path / "tags.parquet", store_schema=False)
    with pytest.raises(InputError, match="more than 8 GiB"):
        read_tags(path)


def test_a_workbook_with_one_cell_far_away(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="more than 8 GiB"):
        read_ratings(path)


def test_endless_rows(save):
    with pytest.raises(InputError, match="far too long"):
        read_tags(save("item,tag\n1,a\n2," + "x" * 3 * limits.ROW_BYTES + "\n"))
    with pytest.raises(InputError, match="more than 10,000 columns"):
        read_tags(save("item,tag" + ",x" * limits.COLUMNS))


def test_the_docs_name_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
    assert set(re.findall(r"`([A-Z_]+)`", page)) == {name for name in dir(limits) if name.isupper()}
