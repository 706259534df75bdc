"""A real SolrCloud (two nodes, with a password) gives the embedded model's answers.

These tests share one cluster, so they stay in one file.
"""

import re
import shlex
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys import Recommender, RecsysError
from recsys.datasets import sample_folder
from recsys.errors import (
    AccessError,
    EngineError,
    InputError,
    MissingDataError,
    ModelError,
    UnknownIdError,
)
from scripts.benchmarks.local_solr import LocalSolr
from tests import grocer, outfitter
from tests.web.test_http_privacy import SECRETS, TWIN, with_secrets

pytestmark = pytest.mark.slow

LOGIN = ("ops", "open-sesame")
TOLERANCE = 1e-4
ODD = [
    "plain", "two words", "007", "7", "AND", "a,b", "a|1", "a!b!c!d", "it's", '"', "back\\slash",
    "${user.home}", "{!lucene}*:*", "} OR id:*", "*", "/*", "%41", "A", "é", "日本", "🙂", "@model",
    "-1", "x" * 1000, "語" * 1000,
]  # fmt: skip


@pytest.fixture(scope="module")
def solr(solr_prefix):
    with (
        LocalSolr(solr_prefix, nodes=2, login=LOGIN, brief=True) as cluster,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RECSYS_SOLR_USER", LOGIN[0])
        patch.setenv("RECSYS_SOLR_PASSWORD", LOGIN[1])
        yield cluster


def published(solr, rec, alias, shards=2, replicas=2):
    rec.publish(solr.url(alias), shards=shards, replicas=replicas)
    return rec, Recommender.connect(solr.url(alias), timeout=60)


@pytest.fixture(scope="module")
def both_films(solr, films):
    return published(solr, films, "films")


@pytest.fixture(scope="module")
def both_odd(solr, tmp_path_factory):
    """Ids, tags, titles and values that mean something in one of Solr's syntaxes."""
    random, count = np.random.default_rng(1), len(ODD)
    items = pd.DataFrame(
        {
            "item": ODD,
            "title": [None, "", *(f"The {text} of Toy-Story {text}" for text in ODD[2:])],
            "brand": [*ODD[1:-1], None, "語" * 20_000],
            "list price ${x}": [None, -0.0, 0.0, 1e300, *range(-5, count - 9)],
            "new": random.random(count) < 0.5,
            "day": pd.date_range("2024-01-20", periods=count),
        }
    )
    tags = pd.DataFrame({"item": ODD * 4, "tag": random.choice(ODD, 4 * count)})
    ratings = pd.DataFrame({"user": random.integers(0, 40, 300), "item": random.choice(ODD, 300)})
    ratings["user"] = "private-" + ratings["user"].astype(str)
    rec = Recommender.build(tmp_path_factory.mktemp("odd"), ratings=ratings, tags=tags, items=items)
    return published(solr, rec, "odd", replicas=1)


def assert_same(both, verb, *arguments, n=10, **options):
    """Equal lists, but for items whose scores are within tolerance of each other."""
    embedded, connected = (getattr(rec, verb) for rec in both)
    found, longer = (
        connected(*arguments, n=n, **options),
        embedded(*arguments, n=n + 200, **options),
    )
    expected = embedded(*arguments, n=n, **options)
    assert found.dtypes.to_dict() == expected.dtypes.to_dict()
    assert len(found) == len(expected) == found["item"].nunique()
    np.testing.assert_allclose(found["score"], expected["score"], rtol=0, atol=TOLERANCE)
    same_items = longer.set_index("item").loc[found["item"]].reset_index()
    pd.testing.assert_frame_equal(found, same_items.astype(expected.dtypes), rtol=0, atol=TOLERANCE)
    return found["item"].tolist() == expected["item"].tolist()


def test_repeats_and_trends_are_the_embedded_ones(solr, tmp_path):
    orders = grocer.orders()
    orders = orders.assign(
        quantity=1 + orders.index % 7, event=np.where(orders.index % 3, "a", "b")
    )
    both = published(solr, Recommender.build(tmp_path, ratings=orders), "grocer", 1, 1)
    public = Recommender.open(tmp_path)
    public.snapshot = public.snapshot().public
    for pair in (both, (public, both[1].public())):
        assert_same(pair, "popular", exclude=[grocer.SUMMER])
        for user in range(5):
            history = orders["item"][orders["user"] == user].tolist() if user else []
            for options in ({}, {"include_rated": True}, {"only_rated": True}):
                assert_same(pair, "recommend", history=history, exclude=history[:1], **options)
    with pytest.raises(MissingDataError, match="with days"):
        both[1].popular(days=7)


def test_rules_and_fields_are_the_embedded_ones(solr, tmp_path):
    both = published(solr, outfitter.build(tmp_path), "outfitter", replicas=1)
    fields = ["price", "brand", "added", "stock", "on_sale", "size", "tags"]
    subjects = [
        ("recommend", {"history": {5: 2, 70: 1}}),
        ("recommend", {"history": [5, 77, 8], "only_rated": True}),
        ("recommend", {"history": [], "where": "-size:2"}),
        ("similar", {"item": 5, "same": ["size"]}),
        ("similar", {"item": [9, 300], "same": ["brand", "tags"], "measure": "hybrid"}),
        ("popular", {}),
        ("search", {"query": "warm"}),
    ]

    @given(rules=outfitter.RULES)
    @settings(max_examples=6)
    def check(rules):
        rules = {name: rules[name] for name in rules.keys() - {"diversity", "where"}}
        for verb, subject in subjects:
            embedded, connected = (
                getattr(r, verb)(fields=fields, **subject, **rules) for r in both
            )
            pd.testing.assert_frame_equal(connected, embedded, rtol=TOLERANCE, atol=TOLERANCE)
        ranked = (
            rec.rank(["x", *range(60, 90)], history=[5], fields=fields, **rules) for rec in both
        )
        pd.testing.assert_frame_equal(*ranked, rtol=TOLERANCE, atol=TOLERANCE)

    check()
    assert [both[1].item(item) for item in (0, 9)] == [both[0].item(item) for item in (0, 9)]
    assert "stock" not in both[1].public().item(5)
    with pytest.raises(AccessError, match="not public"):
        both[1].public().popular(fields="stock")
    with pytest.raises(MissingDataError, match="with diversity"):
        both[1].popular(diversity=0.3)


def collections(solr, alias):
    names = solr.get("admin/collections", action="LIST")["collections"]
    return {name for name in names if name.startswith(alias)}


def test_a_caller_without_a_token_gets_the_embedded_public_view(solr, tmp_path):
    rec, connected = published(solr, with_secrets(tmp_path), "secrets", 1, 1)
    public = Recommender.open(rec.path)
    public.snapshot = rec.snapshot().public
    both = public, connected.public()
    assert set(SECRETS[1:]) <= set(connected.similar(901, measure="hybrid")["item"])
    assert both[1].similar(901, measure="hybrid")["item"].tolist() == [TWIN]
    for history in ([], [901], [50, 902]):
        assert_same(both, "recommend", history=history, n=200)
    assert_same(both, "search", "a OR b OR space")
    with pytest.raises(AccessError):
        both[1].search("supplier_cost:3")


def test_citeulike(solr, shared_path, tmp_path):
    folder = shared_path("data/citeulike-a")
    both = published(solr, Recommender.build(tmp_path, folder), "papers")
    histories = pd.read_csv(folder / "ratings.csv").groupby("user")["item"].agg(list)
    filters = [None, "-review", "bioinformatics OR network*", None, "evolution -genom*"]
    in_order = []
    for at, history in enumerate(histories.sample(500, random_state=1)):
        where = filters[at % len(filters)]
        in_order.append(assert_same(both, "recommend", history=history, where=where))
        if at < 100:
            in_order.append(assert_same(both, "similar", history[0], where=where))
            in_order.append(assert_same(both, "similar", history[0], where=where, measure="mlt"))
    assert np.mean(in_order) > 0.98
    assert_same(both, "recommend", history=range(3000))


LISTS = [
    {},
    {"n": 0},
    {"n": 1000},
    {"where": "comedy -romance"},
    {"where": "western"},
    {"where": "no-such-tag"},
    {"among": [3, 40, 77, 120, "unknown"], "exclude": 40},
    {"among": []},
    {"exclude": np.arange(100)},
]


@pytest.mark.parametrize("options", LISTS)
def test_every_kind_of_list(both_films, options):
    for history in ([], [1], {1: 5, 2: 0.5, 77: 4}, {5: 1}, [9, 8, 9], {3: None, 4: 2}):
        assert_same(both_films, "recommend", history=history, **options)
    assert_same(both_films, "recommend", history=[1, 2], include_rated=True, **options)
    for measure in ("related", "mlt"):
        assert_same(both_films, "similar", 1, measure=measure, **options)
        assert_same(both_films, "similar", [1, 50, "50"], measure=measure, **options)
    assert_same(both_films, "similar", [1, 50], measure="hybrid", **options)
    assert_same(both_films, "similar", 2, tags=["Space", "time travel", "unheard of"], **options)
    for query in ("star wars", "the", "space OR west*", "-drama", "", "godfater", "toy st"):
        assert assert_same(both_films, "search", query, **options)


def test_odd_ids_and_tags(both_odd):
    for text in ODD:
        assert_same(both_odd, "similar", text, n=3)
        assert_same(both_odd, "similar", tags=[text, "plain"])
        assert_same(both_odd, "recommend", history=[text], among=ODD[::2], exclude=ODD[::3])
        assert assert_same(both_odd, "search", "", among=[text])


def escaped(text):
    return "".join(character if character.isalnum() else f"\\{character}" for character in text)


values = st.sampled_from(ODD) | st.sampled_from(["toy story", "toy-st", "of", "t", "", "a\nb"])
clauses = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "tag:", "title:", "brand:"]),
    values.map(escaped) | values.map(lambda text: f'"{escaped(text)}"'),
    st.sampled_from(["", "*"]),
) | st.sampled_from(
    [
        *(f'"list price ${{x}}":{value}' for value in ("0", ">0", "<0", "[-2 TO 3}", "*", ">=inf")),
        *("new:yes", "day:2024-02", "day:<2024-01-25", "*:*"),
    ]
)
queries = st.recursive(
    clauses,
    lambda part: (
        st.builds("({} {})".format, part, part)
        | st.builds("({} OR {})".format, part, part)
        | st.builds("-{}".format, part)
    ),
    max_leaves=4,
)


@settings(max_examples=150)
@given(queries | st.text(max_size=8), st.booleans())
def test_any_query_means_what_it_does_embedded(both_odd, text, as_filter):
    query, where = ("", text) if as_filter else (text, None)
    try:
        both_odd[0].search(query, where=where)
    except InputError:
        with pytest.raises(InputError):
            both_odd[1].search(query, where=where)
    else:
        assert assert_same(both_odd, "search", query, n=100, where=where)


def test_the_longest_query_is_answered(both_films):
    words = " OR ".join(["star", *(f"w{number}" for number in range(255))])
    assert assert_same(both_films, "search", words, where=words.replace("star", "-x"))


def test_the_manuals_plain_requests(solr, films, both_films):
    page = (Path(__file__).parents[2] / "docs" / "solr.md").read_text()
    requests = re.findall(r"^curl .*?/films/select (.*?)^```", page, re.DOTALL | re.MULTILINE)
    expected = [films.similar(1, where="sci-fi"), films.recommend(history=[1, 77])]
    for request, answer in zip(requests, expected, strict=True):
        words = shlex.split(request.replace("\\\n", ""))
        params = [tuple(word.split("=", 1)) for word in words[1::2]]
        found = httpx.get(f"{solr.nodes[0]}/films/select", params=params, auth=LOGIN, timeout=60)
        found = pd.DataFrame(found.json()["response"]["docs"])
        assert found["item"].tolist() == answer["item"].astype(str).tolist()[: len(found)]
        np.testing.assert_allclose(found["value"], answer["score"][: len(found)], atol=TOLERANCE)


def test_no_user_is_published(solr, both_odd):
    stored = solr.get("odd/select", q="*:*", rows=1000, fl="*")["response"]["docs"]
    assert len(stored) > len(ODD)
    assert "private" not in str(stored)


def test_what_solr_cannot_answer(both_films):
    embedded, connected = both_films
    for question in (
        lambda: connected.recommend(1),
        lambda: connected.recommend(history=[1], method="user-user"),
        lambda: connected.similar(1, measure="cosine"),
        lambda: connected.similar(text="a heist"),
        lambda: connected.predict(1, 2),
        lambda: connected.update(remove_items=[1]),
    ):
        with pytest.raises(MissingDataError, match="Solr"):
            question()
    for question in (
        lambda rec: rec.similar("absent"),
        lambda rec: rec.similar(),
        lambda rec: rec.similar(tags=["absent"]),
        lambda rec: rec.similar(1, n=-1),
        lambda rec: rec.similar(1, where="id:1"),
        lambda rec: rec.recommend(history=["absent"]),
        lambda rec: rec.recommend(history={1: "much"}),
    ):
        with pytest.raises(RecsysError) as expected:
            question(embedded)
        with pytest.raises(expected.type) as found:
            question(connected)
        assert str(found.value) == str(expected.value)
    ours, theirs = connected.info(), embedded.info()
    steady = [name for name in ours if name != "collection" and not name.endswith("age_seconds")]
    assert [ours[name] for name in steady] == [theirs[name] for name in steady]


def test_live_changes_are_published(solr, own_films):
    own_films.update(
        items=[{"item": "new", "title": "Brand New"}],
        add_tags=[("new", "space"), ("new", "fresh"), (50, "space")],
        remove_items=[2],
    )
    both = published(solr, own_films, "live", replicas=1)
    for item in (1, "new", 50):
        assert_same(both, "similar", item)
        assert_same(both, "recommend", history=[item], n=200)
    assert_same(both, "similar", tags=["fresh"])
    assert both[1].search("brand")["item"].tolist() == ["new"]
    with pytest.raises(UnknownIdError):
        both[1].similar(2)


@pytest.mark.parametrize("source", ["ratings", "tags"])
def test_a_model_of_one_file(solr, source, tmp_path):
    rec = Recommender.build(tmp_path, **{source: sample_folder() / f"{source}.csv"})
    both = published(solr, rec, source, shards=1, replicas=1)
    assert_same(both, "similar", 1)
    for history in ([], {1: 5, 7: 1}):
        assert_same(both, "recommend", history=history, n=500)
    if source == "ratings":
        with pytest.raises(MissingDataError, match="needs a tags file"):
            both[1].similar(1, measure="mlt")


def test_a_model_without_the_hybrid(solr, tmp_path):
    rec = Recommender.build(tmp_path, sample_folder(), method="mlt")
    both = published(solr, rec, "original", shards=1, replicas=1)
    assert_same(both, "similar", 1)
    for method in (None, "hybrid"):
        with pytest.raises(MissingDataError, match="hybrid"):
            both[1].recommend(history=[1], method=method)


def test_credentials(solr, both_films, monkeypatch):
    monkeypatch.delenv("RECSYS_SOLR_USER")
    url = f"{solr.nodes[0]}/films"
    for wrong in (url, url.replace("//", "//ops:wrong-secret@")):
        with pytest.raises(EngineError, match="refused access") as refusal:
            Recommender.connect(wrong)
        assert "secret" not in str(refusal.value)
    with Recommender.connect(url.replace("//", "//{}:{}@".format(*LOGIN))) as connected:
        assert LOGIN[1] not in str(connected.info())
    assert len(connected.similar(1)) == 10


@contextmanager
def asking(question):
    """Asks on two threads for as long as the block lasts; the answers go to the list."""
    answers, over = [], threading.Event()

    def ask():
        while not over.wait(0.02):
            answers.append(question())

    with ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(ask) for _ in range(2)]
        try:
            yield answers
        finally:
            over.set()
        for asker in askers:
            asker.result()


def test_publishes_swap_whole_versions_and_keep_one(solr, own_films, cli):
    url, names = solr.url("swapped"), []
    assert "no previous" in cli("publish", "--rollback", "--solr", url).err
    names.append(own_films.publish(url, shards=2, replicas=1))
    connected = Recommender.connect(url, timeout=60)

    def question():
        return connected.similar(1, n=30).round(3).to_csv()

    versions = [question()]
    with asking(question) as answers:
        for item in (30, 60):
            own_films.update(add_tags=[(1, f"mark {item}"), (item, f"mark {item}")])
            assert cli("publish", own_films.path, "--solr", url).status == 0
            names.append(connected.info()["collection"])
            versions.append(question())
        assert names[1] in cli("publish", "--rollback", "--solr", url).err
        assert question() == versions[1]
        connected.rollback()
        assert question() == versions[2]
    assert len(set(versions)) == 3
    assert set(versions[:2]) <= set(answers) <= set(versions)
    assert collections(solr, "swapped") == set(names[1:])
    assert names[0] not in solr.get("admin/configs", action="LIST")["configSets"]
    cluster = solr.get("admin/collections", action="CLUSTERSTATUS")["cluster"]
    assert len(cluster["collections"][names[2]]["shards"]) == 2


@pytest.mark.parametrize("fault", ["interrupted", "lost", "altered"])
def test_a_failed_publish_changes_nothing(solr, both_films, fault):
    embedded, connected = both_films
    before = collections(solr, "films")

    def interfere(step, done):
        if (step, done) == ("Checking", 0):
            if fault == "interrupted":
                raise KeyboardInterrupt
            (draft,) = collections(solr, "films") - before
            emptied = [{"id": item, "item": item} for item in map(str, range(1, 40))]
            change = {"delete": {"id": "1"}} if fault == "lost" else emptied
            url = f"{solr.nodes[0]}/{draft}/update?commit=true"
            httpx.post(url, json=change, auth=LOGIN, timeout=60).raise_for_status()

    with pytest.raises(KeyboardInterrupt if fault == "interrupted" else EngineError) as failure:
        embedded.publish(solr.url("films"), shards=1, replicas=1, progress=interfere)
    assert fault == "interrupted" or "nothing was swapped in" in str(failure.value)
    assert collections(solr, "films") == before == {connected.info()["collection"]}


def test_other_collections_are_left_alone(solr, films):
    theirs = "mine_recsys_20000101T000000000_abcdef"
    solr.get("admin/collections", action="CREATE", name=theirs, numShards=1)
    solr.get("admin/collections", action="CREATEALIAS", name="taken", collections=theirs)
    for alias in (theirs, "taken"):
        with pytest.raises(EngineError, match="did not make"):
            films.publish(solr.url(alias))
    with pytest.raises(ModelError, match="not made by"):
        Recommender.connect(solr.url("taken"))
    with pytest.raises(EngineError, match="nothing is published"):
        Recommender.connect(solr.url("mine"))
    solr.get("admin/collections", action="DELETEALIAS", name="taken")
    ours = films.publish(solr.url("mine"), replicas=1)
    assert collections(solr, "mine") == {theirs, ours}


def test_a_frozen_then_killed_node_costs_no_answer_but_a_missing_shard_does(
    solr, both_films, both_odd
):
    """Last, as the node stays dead. The client is told of that node only."""
    embedded, _ = both_films
    connected = Recommender.connect(f"{solr.nodes[0]}/films", timeout=5)
    both = (embedded, connected)

    def question():
        assert_same(both, "recommend", history={1: 5, 77: 2}, where="-horror")
        return assert_same(both, "similar", 1)

    solr.processes[0].send_signal(signal.SIGSTOP)
    try:
        question()
    finally:
        solr.processes[0].send_signal(signal.SIGCONT)
    connected = Recommender.connect(f"{solr.nodes[0]}/films", timeout=5)
    both = (embedded, connected)
    with asking(question):
        for turn in range(40):
            if turn == 10:
                solr.kill(0)
            question()
    with pytest.raises(EngineError):
        both_odd[1].search("")  # one replica of each shard
    solr.kill(1)
    with pytest.raises(EngineError, match="no Solr node could answer"):
        connected.similar(1)
