"""Vectors from a real text model, and the user's own."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recsys import Recommender
from recsys.data.embeddings import Encoder, unit
from recsys.errors import InputError
from recsys.methods.hybrid import dense
from recsys.methods.hybrid.parameters import Hyperparameters

MODEL = "Xenova/all-MiniLM-L6-v2"
TITLES = [
    "Leather couch",
    "Trainers for jogging",
    "Espresso maker",
    "Puppy collar",
    "Violin strings",
    "Garden hose",
]
ITEMS = pd.DataFrame(enumerate(TITLES), columns=["item", "title"])


@pytest.fixture
def embedded_texts(monkeypatch):
    texts, embed = [], Encoder.vectors

    def noting(self, given, *rest):
        texts.extend(given)
        return embed(self, given, *rest)

    monkeypatch.setattr(Encoder, "vectors", noting)
    return texts


@pytest.mark.slow
def test_a_text_model_links_items_that_share_no_word(tmp_path, embedded_texts):
    rec = Recommender.build(tmp_path, items=ITEMS, text_model=MODEL)
    assert rec.similar(text="a sofa")["title"][0] == "Leather couch"
    rec.update(items={9: {"title": "Dog lead"}})
    for _ in ("live", "rebuilt"):
        for measure in ("related", "hybrid"):
            assert rec.similar(9, measure=measure)["item"][0] == 3
            assert rec.similar(3, measure=measure)["item"][0] == 9
        assert rec.explain(item=3, similar_to=9)["term"].tolist() == ["(alike in meaning)"]
        embedded_texts.clear()
        rec.rebuild()
    rec.rebuild(items=ITEMS.replace("Garden hose", "Watering can"))
    assert embedded_texts == ["Watering can"]


@pytest.mark.slow
def test_a_model_keeps_the_text_model_of_a_folder(tmp_path):
    from huggingface_hub import hf_hub_download

    (folder := tmp_path / "encoder").mkdir()
    with pytest.raises(InputError, match=r"has no model\.onnx"):
        Recommender.build(tmp_path / "model", items=ITEMS, text_model=folder)
    for file in ("onnx/model.onnx", "tokenizer.json"):
        shutil.copy(hf_hub_download(MODEL, file), folder / Path(file).name)
    Recommender.build(tmp_path / "model", items=ITEMS, text_model=folder)
    shutil.rmtree(folder)
    rec = Recommender.open(tmp_path / "model")
    rec.rebuild()
    assert rec.similar(text="running shoes")["item"][0] == 1


@pytest.fixture(scope="module")
def vectors():
    random = np.random.default_rng(0)
    return random.normal(size=(4, 8)).repeat(5, axis=0) + random.normal(0, 0.1, (20, 8))


@pytest.mark.parametrize("form", ["lists", "arrays", "csv", "parquet"])
def test_a_column_of_vectors(vectors, tmp_path, form):
    cells = list(vectors.astype(np.float32)) if form in ("arrays", "parquet") else vectors.tolist()
    items = pd.DataFrame({"item": range(20), "picture": cells})
    if form in ("csv", "parquet"):
        getattr(items, f"to_{form}")(file := tmp_path / f"items.{form}", index=False)
        items = file
    rec = Recommender.build(tmp_path / "model", items=items, vector_column="picture")
    assert set(rec.similar(5, 4)["item"]) == {6, 7, 8, 9}
    rec.update(items={5: {"picture": vectors[0].tolist()}})
    assert set(rec.similar(5, 5)["item"]) == {0, 1, 2, 3, 4}
    assert rec.similar(0, 1)["item"][0] == 5
    assert 5 in rec.recommend(history=[0], n=5)["item"].tolist()


@pytest.mark.parametrize(
    ("cell", "cause"), [("[1, 2]", "one length"), ("[a, b, c]", "numbers"), ("[1, nan, 2]", "NaN")]
)
def test_a_bad_vector_is_refused(tmp_path, cell, cause):
    good = pd.DataFrame({"item": [1, 2], "embedding": ["[1, 0, 0]", "[1, 1, 0]"]})
    with pytest.raises(InputError, match=f"embedding.*{cause}"):
        Recommender.build(tmp_path / "bad", items=good.replace("[1, 1, 0]", cell))
    rec = Recommender.build(tmp_path / "good", items=good)
    with pytest.raises(InputError, match=f"embedding.*{cause}"):
        rec.update(items={3: {"embedding": cell}})
    assert rec.info()["pending_changes"] == 0


@pytest.mark.parametrize("most_without_an_index", [50_000, 1000])
def test_approximate_neighbours_are_nearly_the_exact_ones(most_without_an_index):
    random = np.random.default_rng(0)
    points = random.normal(size=(120, 16)).repeat(100, axis=0) + random.normal(0, 0.5, (12_000, 16))
    points = unit(points).astype(np.float32)
    p = Hyperparameters(factored_items=most_without_an_index)
    found = dense.nearest(points, points, np.arange(len(points)), 10, p)
    exact = np.argsort(-points[::100] @ points.T)[:, 1:11]
    hits = [np.isin(row, found.take(np.array([at * 100])).indices) for at, row in enumerate(exact)]
    assert np.mean(hits) > 0.95
