"""From files, through a model, to every output format."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from recsys import Recommender
from recsys.tables.read import read_ids
from recsys.tables.write import printable, write_frames

ROOT = Path(__file__).parents[2]
SHOP = ROOT / "data" / "shop"

AWKWARD = ["007", "7", "0", "-5", "NA", "null", "=1+1", "'=1", "a,b", 'say "hi"', "a\nb", "[red]"]
AWKWARD += ["\x1b[2J", "東京", "😀", str(2**64 - 1), "1e3", "a b", "item", "../x", "a:b", "\\"]
TEXT = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), min_size=1, max_size=8)
IDS = TEXT.map(str.strip).filter(bool)
TAGS = IDS.map(lambda tag: "_".join(tag.lower().split()))


def written(frame, format):
    write_frames([frame], format, out := io.StringIO())
    return out.getvalue()


@settings(max_examples=10)
@given(
    st.lists(IDS, min_size=2, max_size=2, unique=True),
    st.lists(IDS, min_size=2, max_size=6, unique=True),
    st.lists(TAGS, min_size=1, max_size=4, unique=True),
    st.sampled_from(["csv", "json"]),
)
@example(["007", "7"], AWKWARD, ["na", "null", "1984", "=1", "a,b", '"q"'], "csv")
@example(["0", "-1"], [str(2**64 - 1), str(2**53 + 1), "0"], ["007"], "json")
def test_odd_ids_and_tags_survive(tmp_path_factory, users, items, tags, saved_as):
    folder = tmp_path_factory.mktemp("odd")

    def save(name, frame, format=saved_as):
        (path := folder / f"{name}.{format}").write_bytes(written(frame, format).encode())
        return path

    tagged = pd.DataFrame([(item, tag) for item in items for tag in tags], columns=["item", "tag"])
    model = Recommender.build(
        folder / "model",
        ratings=save("ratings", pd.DataFrame({"user": users, "item": items[0], "rating": 4.0})),
        tags=save("tags", tagged),
        method="term-vectors",
        tag_separator="none",
    )
    assert all(model.term_vector(item) == dict.fromkeys(tags, 1) for item in items)

    lists = pd.concat(model.recommend_batch(users, n=len(items)))[["user", "item"]]
    expected = sorted([user, item] for user in users for item in items[1:])
    for format in ("csv", "json"):
        again = read_ids(save("lists", lists, format), ["user", "item"])
        assert sorted(again.astype(str).to_numpy().tolist()) == expected
    rows = json.loads(written(lists, "json"))
    assert sorted([str(row["user"]), str(row["item"])] for row in rows) == expected
    lines = written(lists[["item"]], "table").split("\n")[1:-1]
    assert sorted(line.strip() for line in lines) == sorted(printable(i) for _, i in expected)


def recsys(*arguments):
    command = [sys.executable, "-m", "recsys", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.slow
def test_the_shop_goes_from_files_to_filtered_recommendations(tmp_path):
    assert "events: 2,665 rows" in recsys("build", tmp_path / "shop", SHOP).stderr
    where = "gift -coffee price:[0 TO 20] in_stock:true"
    answer = recsys("recommend", tmp_path / "shop", "C0007", "--where", where, "--format", "json")

    products = pd.read_csv(SHOP / "products.csv", dtype={"SKU": str})
    orders = pd.read_csv(SHOP / "orders.csv", dtype=str)
    bought = orders.loc[orders["Customer ID"] == "C0007", "SKU"]
    gifts = products["Tags"].str.contains("gift") & ~products["Tags"].str.contains("coffee")
    fitting = products[gifts & (products["Price"] <= 20) & (products["In Stock"] == "yes")]
    expected = set(fitting["SKU"]) - set(bought)
    assert expected
    assert {row["item"] for row in json.loads(answer.stdout)} == expected
