import csv
import io
import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from recsys.tables.read import read_ids
from recsys.tables.write import printable, write_frames

FRAME = pd.DataFrame(
    {"item": [2**63 + 1, 7], "score": [0.1 + 0.2, np.nan], "title": ["東京", None]}
)
ODD = st.text(st.sampled_from("=+-@'\",;|:\t\r\n\0\x1b\x85\xa0\ufeff 07aé\\[]{}"), min_size=1)


class Screen(io.StringIO):
    def isatty(self):
        return True


def written(frames, format, out=None):
    out = out or io.StringIO()
    write_frames(frames, format, out)
    return out.getvalue()


def test_each_format():
    assert (
        written([FRAME], "csv") == f"item,score,title\n{2**63 + 1},0.30000000000000004,東京\n7,,\n"
    )
    assert json.loads(written([FRAME], "json")) == [
        {"item": 2**63 + 1, "score": 0.1 + 0.2, "title": "東京"},
        {"item": 7, "score": None, "title": None},
    ]
    assert written([FRAME[["title", "score"]]], "table") == "title   score\n東京   0.3000\n\n"


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_frames_are_written_as_one(format):
    assert written([FRAME[:1], FRAME[:0], FRAME[1:]], format) == written([FRAME], format)


def test_nothing_to_write():
    assert written([FRAME[:0]], "csv") == "item,score,title\n"
    assert written([FRAME[:0]], "table").split() == ["item", "score", "title"]
    assert json.loads(written([FRAME[:0]], "json")) == []


def test_each_frame_is_written_before_the_next_is_made():
    out = io.StringIO()

    def frames():
        for lines in (3, 5):
            yield FRAME
            assert out.getvalue().count("\n") == lines

    assert written(frames(), "csv", out).count("\n") == 5


def test_lists_booleans_and_dates():
    frame = pd.DataFrame(
        {"tags": [["a", "b"]], "new": True, "at": pd.Timestamp("2024-01-31 10:20")}
    )
    assert written([frame], "csv") == 'tags,new,at\n"a, b",true,2024-01-31T10:20:00\n'
    expected = {"tags": ["a", "b"], "new": True, "at": "2024-01-31T10:20:00"}
    assert json.loads(written([frame], "json")) == [expected]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_keep_every_digit(scores):
    frame = pd.DataFrame({"score": scores})
    assert [float(line) for line in written([frame], "csv").split()[1:]] == scores
    assert [row["score"] for row in json.loads(written([frame], "json"))] == scores


def test_no_cell_is_a_formula_and_numbers_stay_numbers():
    texts = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1"]
    frame = pd.DataFrame({"=name": [*texts, "-5", "'tis"], "score": -1.5})
    rows = list(csv.reader(io.StringIO(written([frame], "csv"))))
    assert [row[0] for row in rows] == ["'=name", *(f"'{text}" for text in texts), "-5", "'tis"]
    assert {row[1] for row in rows[1:]} == {"-1.5"}


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_a_terminal_gets_nothing_to_obey(format):
    title = "[red]a\x1b[2J\x9b\r\u202e"
    text = written([pd.DataFrame({title: [title]})], format, Screen())
    assert "[red]a" in text
    assert {c for c in text if unicodedata.category(c).startswith("C")} == {"\n"}


def test_printable():
    assert printable("é\n\x1b[0m\udc80") == r"é\n\x1b[0m\udc80"


@settings(max_examples=150)
@given(st.lists(st.tuples(ODD, ODD), min_size=1, max_size=5), st.sampled_from(["csv", "json"]))
@example([("item", "user"), ("'-5", "-5")], "csv")
def test_our_readers_get_ids_back(tmp_path_factory, pairs, format):
    pairs = [[id.strip(" \t") if id.strip() else "x" for id in pair] for pair in pairs]
    frame = pd.DataFrame(pairs, columns=["user", "item"])
    path = tmp_path_factory.getbasetemp() / f"ids.{format}"
    for columns in (["user", "item"], ["item"]):
        path.write_bytes(written([frame[columns]], format).encode())
        assert (
            read_ids(path, columns).map(str).to_numpy().tolist()
            == frame[columns].to_numpy().tolist()
        )
