"""Mistakes that are caught before any request."""

import sys

import pytest

from recsys import Recommender
from recsys.cluster.solr.address import Address
from recsys.errors import EngineError, InputError


@pytest.mark.parametrize(
    ("url", "nodes", "alias"),
    [
        ("http://a:8983/solr/films", ["http://a:8983/solr"], "films"),
        ("http://a:8983/solr/", ["http://a:8983/solr"], "recsys"),
        ("http://a:8983", ["http://a:8983/solr"], "recsys"),
        ("https://u:p,w@[::1]/search/solr/f", ["https://[::1]/search/solr"], "f"),
        ("http://a/solr, http://b/solr/films", ["http://a/solr", "http://b/solr"], "films"),
    ],
)
def test_urls(url, nodes, alias):
    address = Address.of(url)
    assert (list(address.nodes), address.alias) == (nodes, alias)


@pytest.mark.parametrize(
    "url",
    [
        "ops:secret@a:8983/solr/films",
        "http://ops:sec/ret@a/solr/films",
        "http://ops:secret#@a/solr/films",
        "http://ops:[secret@a/solr/films",
        "http://ops:secret@a:99999/solr/films",
        "http://ops:secret@a/solr/films/select",
        "http://ops:secret@a/solr/films,http://b/solr/books",
        "",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="Solr URL") as refusal:
        Address.of(url)
    assert "sec" not in str(refusal.value)


def test_a_token_comes_from_the_environment(monkeypatch):
    monkeypatch.delenv("RECSYS_SOLR_USER", raising=False)
    monkeypatch.setenv("RECSYS_SOLR_TOKEN", "secret\n")
    address = Address.of("http://a")
    assert address.authorization == "Bearer secret"
    assert "secret" not in repr(address)


def test_a_missing_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("recsys.cluster.solr")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "httpx", None)
    with pytest.raises(EngineError, match='pip install "httpx>='):
        Recommender.connect("http://127.0.0.1:1")


def test_publish_takes_a_model_or_a_rollback(cli):
    assert "MODEL or --rollback" in cli("publish", "--solr", "http://127.0.0.1:1").err
