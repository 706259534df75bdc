"""Rules and fields, against a reference that sorts the whole plain list by hand."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from recsys import Recommender
from recsys.errors import IgnoredItemsWarning, InputError
from recsys.evaluation import evaluate
from tests import outfitter
from tests.outfitter import COUNT, FILTERS, ITEMS, RULES, TAGS

LISTS = {
    "hybrid": ("recommend", {"user": 3}),
    "with repeats": ("recommend", {"user": 3, "include_rated": True}),
    "again": ("recommend", {"user": 3, "only_rated": True}),
    "fallback": ("recommend", {"history": []}),
    "mlt": ("recommend", {"user": 4, "method": "mlt"}),
    "below zero": ("recommend", {"user": 4, "method": "slope-one"}),
    "related": ("similar", {"item": 5}),
    "basket": ("similar", {"item": [5, 90]}),
    "tags": ("similar", {"item": 5, "measure": "mlt"}),
    "popular": ("popular", {}),
    "search": ("search", {"query": "gear"}),
}
ALL = {"limit_per": {"brand": 2}, "diversity": 0.3, "boost": {"on_sale:true": 2}, "pin": [77]}


@pytest.fixture(scope="module")
def rec(tmp_path_factory):
    return outfitter.build(tmp_path_factory.mktemp("outfitter"))


def unit_vectors(rec):
    counts = rec.snapshot().data.content.counts.to_scipy().toarray()
    holders = (counts > 0).sum(axis=0)
    weights = np.sqrt(counts) * np.log((COUNT + 1) / holders.clip(1)) * (holders > 1)
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def values_of(item, column):
    if column == "tag":
        return TAGS[item]
    value = ITEMS[column][item]
    return [] if pd.isna(value) else [str(value).lower()]


def reference(found, scores, spread, pins, cosines, n, is_log, limit_per=(), diversity=0, boost=()):
    """Where scores differ only by rounding, it takes the item that `found` has."""

    def times(score, factor):
        return score + math.log(factor) if is_log else score * factor ** np.sign(score)

    scores = {
        item: times(score, math.prod(boost[where] for where in boost if FILTERS[where][item]))
        for item, score in scores.items()
    }
    listed = dict.fromkeys(pins)
    while len(listed) < n + len(pins):
        counts = Counter(
            (by, v) for item in listed for by in limit_per for v in values_of(item, by)
        )
        left = {
            item: times(score, math.exp(-diversity * spread * cosines[item, [*listed]].sum()))
            for item, score in scores.items()
            if item not in listed
            and all(counts[by, v] < limit_per[by] for by in limit_per for v in values_of(item, by))
        }
        if not left:
            break
        best = min(left, key=lambda item: (-left[item], item))
        for other in found[len(listed) :][:1]:
            if other in left and 0 < left[best] - left[other] < 1e-9 * max(abs(left[best]), 1):
                best = other
        listed[best] = left[best]
    first = next((score for score in listed.values() if score is not None), 0)
    return [(item, first if score is None else score) for item, score in listed.items()][:n]


@pytest.mark.parametrize("kind", LISTS)
@settings(max_examples=15)
@given(rules=RULES, n=st.sampled_from([1, 3, 10, 25]))
def test_rules_give_the_references_list(rec, kind, rules, n):
    (verb, subject), rules = LISTS[kind], dict(rules)
    ask, found = getattr(rec, verb), getattr(rec, verb)(n=n, **subject, **rules)
    plain = ask(n=COUNT, where=(where := rules.pop("where", None)), **subject)
    top = (ask(n=50, **subject) if kind == "related" else plain)["score"][:50]
    is_log = "user" in subject and "method" not in subject
    spread = np.ptp(top) * (1 if is_log else 2 / top.abs().max()) or 1

    had = set(outfitter.RATINGS.query("user == @subject.get('user', -1)")["item"])
    eligible = had if kind == "again" else set(range(COUNT)) - had
    eligible |= had if kind == "with repeats" else set()
    eligible -= set(np.atleast_1d(subject.get("item", [])))
    pins = [at for at in rules.pop("pin", []) if at in eligible]
    pins = [at for at in pins if not (where and ITEMS["size"][at] == 2)]
    vectors, scores = unit_vectors(rec), dict(zip(plain["item"], plain["score"], strict=True))
    expected = reference(
        [*found["item"]], scores, spread, pins, vectors @ vectors.T, n, is_log, **rules
    )
    assert found["item"].tolist() == [item for item, _ in expected]
    assert found["score"].tolist() == pytest.approx(
        [score for _, score in expected], rel=1e-9, abs=1e-6
    )


@settings(max_examples=8)
@given(rules=RULES, same=st.sampled_from([None, ["brand"], ["size", "tags"]]))
def test_a_batch_holds_the_single_lists(rec, rules, same):
    options = {"n": 5, "fields": ["price", "tags"], **rules}
    lists = rec.recommend_batch([1, 2, 9999, 3], fallback=True, **options).to_frame()
    for user in (1, 9999, 3):
        single = rec.recommend(user, fallback=True, **options).drop(
            columns="fallback", errors="ignore"
        )
        assert_frame_equal(
            lists[lists["user"] == user][single.columns].reset_index(drop=True), single
        )
    lists = rec.similar_batch(same=same, **options).to_frame()
    for item in (0, 7, 151, COUNT - 1):
        part = (
            lists[lists["item"] == item].drop(columns="item").rename(columns={"neighbour": "item"})
        )
        assert_frame_equal(part.reset_index(drop=True), rec.similar(item, same=same, **options))


@settings(max_examples=8)
@given(rules=RULES)
def test_an_explanation_adds_up_under_rules(rec, rules):
    for listed, subject in (
        (rec.recommend(3, 12, **rules), {"user": 3}),
        (rec.recommend(4, 12, method="slope-one", **rules), {"user": 4, "method": "slope-one"}),
        (rec.similar(5, 12, **rules), {"similar_to": 5}),
    ):
        for item, score in zip(listed["item"][::3], listed["score"][::3], strict=True):
            parts = rec.explain(item=item, **subject, **rules)
            assert parts["contribution"].sum() == pytest.approx(score, rel=1e-6, abs=1e-6)


def test_each_rule_is_named_in_explanations(rec):
    def reasons(items):
        return {reason for item in items for reason in rec.explain(3, item, **ALL)["reason"]}

    named = {"pinned", "boost: on_sale:true", "diversity: like items above it"}
    assert reasons(rec.recommend(3, **ALL)["item"]) >= named
    assert "left out: at most 2 per brand" in reasons(rec.recommend(3)["item"])
    assert "(the same brand)" in set(rec.explain(item=6, similar_to=5, same="brand")["term"])


@pytest.mark.parametrize("same", ["brand", ["size", "on_sale"], ["tags"]])
def test_same_is_a_filter_by_the_viewed_items_values(rec, same):
    columns = [name.replace("tags", "tag") for name in np.atleast_1d(same)]
    for item in (5, 9, 200):  # 9 has no brand
        alike = [
            other
            for other in range(COUNT)
            if all(
                not values_of(item, by) or {*values_of(item, by)} & {*values_of(other, by)}
                for by in columns
            )
        ]
        assert_frame_equal(rec.similar(item, same=same), rec.similar(item, among=alike))


def test_a_live_change_reaches_the_rules(rec, tmp_path):
    rec.backup(tmp_path / "copy")
    copy, options = Recommender.open(tmp_path / "copy"), {"boost": {"on_sale:true": 10**6}}
    assert copy.popular(limit_per={"brand": 1}, **options)["item"][0] != 1
    copy.update(items={item: {"on_sale": item == 1, "brand": "One"} for item in range(COUNT)})
    assert copy.popular(limit_per={"brand": 1}, **options)["item"].tolist() == [1]


def test_fields_come_as_they_were_asked_for(rec):
    found = rec.popular(
        COUNT, fields=["Price", "title", "on sale", "added", "stock", "brand", "tags"]
    )
    rows = ITEMS.loc[found["item"]].reset_index(drop=True)
    assert [*found.columns[3:]] == ["Price", "on sale", "added", "stock", "brand", "tags"]
    for asked, name in zip(
        found.columns[3:-1], ["price", "on_sale", "added", "stock", "brand"], strict=True
    ):
        pd.testing.assert_series_equal(
            found[asked], rows[name], check_names=False, check_dtype=False
        )
    assert found["tags"].tolist() == [sorted(TAGS[item]) for item in found["item"]]
    assert rec.item("5") == ITEMS.loc[5].to_dict() | {"tags": sorted(TAGS[5])}


def test_rank_drops_nothing(rec):
    had = outfitter.RATINGS.query("user == 3")["item"].iloc[0]
    given = ["gone", 200, had, 4, 10**6, 17, "4"]
    found = rec.rank(given, 3, fields=["on_sale", "added"])
    expected = rec.recommend(3, among=given, include_rated=True)
    assert found["item"].tolist() == [*expected["item"], "gone", 10**6]
    assert found["score"].tolist() == pytest.approx(
        [*expected["score"], np.nan, np.nan], nan_ok=True
    )
    assert found["on_sale"].isna().tolist() == [False] * 4 + [True] * 2

    everything = [*range(COUNT)][::-1]
    by_tags = rec.rank(everything, history=[5], method="mlt")
    unscored = by_tags["item"][by_tags["score"].isna()].tolist()
    assert unscored == sorted(unscored, reverse=True)
    assert by_tags["item"].tolist()[-len(unscored) :] == unscored
    limited = rec.rank(everything, 3, **ALL)["item"].tolist()
    assert sorted(limited) == everything[::-1]
    assert limited[:10] == rec.recommend(3, include_rated=True, **ALL)["item"].tolist()
    assert rec.rank([], 3).empty


def test_an_unknown_pin_is_named_and_left_out(rec):
    with pytest.warns(IgnoredItemsWarning, match="gone"):
        assert rec.popular(2, pin=["gone", 9])["item"][0] == 9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fields": "colour"}, "unknown column 'colour' in fields; there are tag, title, brand"),
        ({"fields": [1]}, "names of columns"),
        ({"limit_per": "brand"}, "takes a dict"),
        ({"limit_per": {"brand": 0}}, "whole number from 1"),
        ({"limit_per": {"maker": 1}}, "unknown column 'maker' in limit_per"),
        ({"diversity": 3}, "from 0 to 1"),
        ({"diversity": math.nan}, "from 0 to 1"),
        ({"boost": {"on_sale:true": 0}}, "factor above 0"),
        ({"boost": {"on_sale:maybe": 2}}, "true or false"),
        ({"item": None, "tags": ["sport1"], "same": "brand"}, "needs an item"),
    ],
)
def test_a_bad_rule_names_its_cause(rec, options, cause):
    with pytest.raises(InputError, match=cause):
        rec.similar(**{"item": 5} | options)


def test_the_command_line_spells_the_same_rules(rec, cli):
    flags = ["--limit-per", "brand=2", "--diversity", 0.3, "--boost", "on_sale:true=2", "--pin", 77]
    table = cli(
        "recommend", rec.path, 3, *flags, "--fields", "price,stock", "--format", "csv"
    ).table
    expected = rec.recommend(3, fields=["price", "stock"], **ALL)
    assert_frame_equal(table.drop(columns="user").convert_dtypes(), expected.convert_dtypes())
    table = cli("rank", rec.path, 3, "--items", "x,5,6", "--format", "csv").table
    assert table["item"].tolist() == [*map(str, rec.rank(["x", 5, 6], 3)["item"])]
    assert cli("item", rec.path, 5, "--format", "csv").table["price"][0] == ITEMS["price"][5]
    assert "as in brand=2" in cli("popular", rec.path, "--limit-per", "brand").err


def test_evaluate_shows_what_rules_cost_and_gain(rec):
    result = evaluate(rec.path, split="random", **ALL)
    table = result.table.set_index("method")
    plain, ruled = table.loc["hybrid"], table.loc["hybrid with rules"]
    assert ruled["ndcg"] < plain["ndcg"]
    assert all(ruled[name] > plain[name] for name in ("variety", "distinct_brand", "boosted"))

    lists, vectors = result.answers["hybrid"].lists.groupby("user")["item"], unit_vectors(rec)
    pairs = [(vectors[items] @ vectors[items].T)[np.triu_indices(10, 1)] for _, items in lists]
    assert plain["variety"] == pytest.approx(1 - np.mean(pairs))
