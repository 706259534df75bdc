"""Adding a method. tests/engine/test_contract.py holds the manual's own ones to every rule."""

import subprocess
import sys

import numpy as np
import pytest

from recsys import Recommender
from recsys.datasets import sample_folder
from recsys.errors import InputError, MissingDataError
from recsys.evaluation import evaluate
from recsys.methods import Scorer, register, register_provider
from tests.methods.own import SOURCE


class Learned(Scorer):
    def __init__(self, model):
        self.counts = model.trained["learned"]["counts"]

    def scores(self, histories):
        return np.tile(self.counts, (histories.shape[0], 1))


def count_raters(model, progress):
    return {"counts": model.data.ratings.by_item.lengths}


def test_a_name_needs_an_implementation_and_must_be_free(films):
    for add in (register, register_provider):
        with pytest.raises(InputError, match="no implementation"):
            add("nothing", None)
    for name in ("hybrid", "cosine", "data", "../up"):
        with pytest.raises(InputError, match="name"):
            register(name, Learned)
    for how in (
        {"method": "nothing"},
        {"measure": "dice"},
        {"method": "term-vectors", "measure": "dice"},
    ):
        with pytest.raises(InputError, match="unknown"):
            films.similar(1, **how)


@pytest.mark.slow
def test_what_a_method_trains_is_saved(films, tmp_path):
    register("learned", Learned, needs="ratings", train=count_raters)
    with pytest.raises(MissingDataError, match="--method learned"):
        films.recommend(1, method="learned")
    Recommender.build(tmp_path, sample_folder(), method="learned")
    raters = films.snapshot().data.ratings.by_item.lengths
    best = Recommender.open(tmp_path).recommend(1, 1, include_rated=True)
    assert best["score"][0] == raters.max()
    table = evaluate(tmp_path, method=["learned", "hybrid", "mlt"]).table
    assert (table["ndcg"] > 0).all()


def test_wrong_scores_are_refused(films):
    register(
        "short", lambda model: type("Short", (Scorer,), {"scores": lambda self, rows: [[1]]})()
    )
    register_provider("endless", lambda model: lambda item: [(2, np.inf)])
    for method in ("short", "endless"):
        with pytest.raises(InputError, match="finite"):
            films.recommend(1, method=method)


def test_a_method_sees_live_changes(own_films, own_methods):
    own_films.recommend(history=[1], method="together")
    own_films.update(
        items={900: {"year": 2100}, 901: {"year": 2101}}, ratings={"a": {1: 5, 900: 5}}
    )
    assert own_films.recommend(history=[1], method="together", among=[900])["score"][0] == 1
    assert own_films.similar(900, measure="same-era")["item"].tolist() == [901]


def test_the_command_line_finds_a_plug_in(films, own_methods, tmp_path, monkeypatch):
    (tmp_path / "my_methods.py").write_text(SOURCE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("RECSYS_PLUGINS", "my_methods")
    command = [sys.executable, "-m", "recsys", "recommend", films.path, "1", "--method", "together"]
    answer = subprocess.run(command, capture_output=True, text=True, check=True)
    assert films.recommend(1, method="together")["title"][0] in answer.stdout.splitlines()[1]
