"""Building, rebuilding, going back, and what is refused."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import recsys
from recsys import Recommender
from recsys.datasets import sample_folder
from recsys.errors import InputError, ModelError

ROOT = Path(__file__).parents[2]


@pytest.fixture
def export(tmp_path):
    return Path(shutil.copytree(sample_folder(), tmp_path / "export"))


@pytest.fixture
def rec(export, tmp_path):
    return Recommender.build(tmp_path / "model", export, method="mlt", neighbours=5)


def versions(rec):
    return sorted(path.name for path in rec.path.glob("v0*"))


def rewrite(file, change):
    change(pd.read_csv(file)).to_csv(file, index=False)


def test_a_rebuild_reads_the_files_again_with_the_saved_options(rec, export, monkeypatch):
    with (export / "tags.csv").open("a") as file:
        file.write("1,brand new\n")
    monkeypatch.chdir(export)
    script = [sys.executable, ROOT / "scripts/rebuild_index.py", rec.path]
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    subprocess.run(script, check=True, capture_output=True)
    assert rec.term_vector(1)["brand_new"] == 1
    assert (rec.info()["method"], rec.info()["neighbours"]) == ("mlt", 5)


def test_the_order_of_rows_does_not_matter(rec, export):
    before = rec.recommend_batch().to_frame(), rec.similar_batch().to_frame()
    for file in export.iterdir():
        rewrite(file, lambda table: table.sample(frac=1, random_state=0))
    rec.rebuild()
    assert_frame_equal(rec.recommend_batch().to_frame(), before[0])
    assert_frame_equal(rec.similar_batch().to_frame(), before[1])


def test_without_its_files_a_model_is_rebuilt_on_request(rec, export):
    before = rec.recommend(1)
    shutil.rmtree(export)
    with pytest.raises(InputError, match="--from-tables"):
        rec.rebuild()
    rec.rebuild(from_tables=True)
    assert_frame_equal(rec.recommend(1), before)


@pytest.mark.parametrize(
    "in_memory", [["ratings"], ["tags"], ["items"], ["ratings", "tags", "items"]]
)
def test_dataframes_are_rebuilt_from_the_models_own_tables(export, tmp_path, in_memory):
    files = {
        "ratings": export / "ratings.csv",
        "tags": export / "tags.csv",
        "items": export / "movies.csv",
    }
    rewrite(files["ratings"], lambda table: table.rename(columns={"user": "who"}))
    sources = files | {name: pd.read_csv(files[name]) for name in in_memory}
    rec = Recommender.build(tmp_path / "model", **sources, method="mlt", user_column="who")
    before = rec.recommend_batch().to_frame()
    for _ in range(2):
        rec.rebuild()
        assert_frame_equal(rec.recommend_batch().to_frame(), before)


def test_options_beside_the_data(export, tmp_path, cli, monkeypatch):
    (export / "ratings.csv").rename(export / "stars.csv")
    (export / "recsys.toml").write_text(
        'ratings = "stars.csv"\nmethod = "slope-one"\nmin-overlap = 3\n'
    )
    monkeypatch.chdir(export)
    assert cli("build", tmp_path / "model", "--min-overlap", 2).status == 0
    rec = Recommender.open(tmp_path / "model")
    assert (rec.info()["method"], rec.info()["min_overlap"]) == ("slope-one", 2)
    assert list(rec.summary.files) == ["ratings"]
    (export / "recsys.toml").write_text('ratings = "stars.csv"\nmethod = "user-user"\n')
    rec.rebuild()
    assert rec.info()["method"] == "user-user"
    (export / "recsys.toml").write_text("neighbors = 3\n")
    with pytest.raises(InputError, match=r"recsys\.toml; did you mean neighbours"):
        rec.rebuild()


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("ratings.csv", lambda table: table.head(len(table) // 4)),
        ("ratings.csv", lambda table: table.groupby("user").head(2)),
        ("ratings.csv", lambda table: table.assign(user=table["user"] + 10**6)),
        ("tags.csv", lambda table: table.head(20)),
        ("movies.csv", lambda table: table.head(20)),
    ],
)
def test_a_broken_export_does_not_replace_the_model(rec, export, cli, file, change):
    rewrite(export / file, change)
    refused = cli("rebuild", rec.path)
    assert (refused.status, "--force" in refused.err) == (1, True)
    assert (versions(rec), rec.info()["last_rebuild"]["ok"]) == (["v000001"], False)
    assert cli("rebuild", rec.path, "--force").status == 0
    assert (rec.info()["version"], rec.info()["last_rebuild"]["ok"]) == ("v000002", True)


def test_one_previous_version_is_kept(rec, cli):
    with pytest.raises(ModelError, match="no previous version"):
        rec.rollback()
    rec.rebuild(neighbours=6)
    rec.update(ratings={"new": {1: 5}})
    rec.rebuild(neighbours=7)
    assert versions(rec) == ["v000002", "v000003"]
    assert cli("rollback", rec.path).status == 0
    assert (rec.info()["neighbours"], rec.info()["pending_changes"]) == (6, 1)
    assert rec.predict("new", 1) == 5


def test_a_backup_restores(rec, tmp_path, cli):
    rec.update(ratings={"new": {1: 5}})
    before = rec.recommend("new")
    assert cli("backup", rec.path, tmp_path / "saved").status == 0
    assert cli("backup", rec.path, tmp_path / "saved").status == 1
    shutil.rmtree(rec.path)
    (tmp_path / "saved").rename(rec.path)
    assert_frame_equal(rec.recommend("new"), before)
    assert cli("info", rec.path, "--check").status == 0


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "v000001/mine"])
def test_a_build_never_overwrites_another_folder(export, tmp_path, name):
    file = tmp_path / "other" / name
    file.parent.mkdir(parents=True)
    file.write_text("{}")
    for attempt in (Recommender.build, recsys.rebuild):
        with pytest.raises(ModelError, match="not a"):
            attempt(tmp_path / "other", export)
    assert [path for path in (tmp_path / "other").rglob("*") if path.is_file()] == [file]


@pytest.mark.slow
def test_every_damaged_file_is_noticed_and_mended(rec, tmp_path):
    rec.update(ratings={"new": {1: 5}})
    before = rec.recommend("new")
    names = ["manifest.json", "v000001/index/segments_1", "v000001/tables/ratings.parquet"]
    names += ["v000001/arrays/mlt/neighbours.values.npy", "v000001/arrays/data/items.arrow"]
    for number, name in enumerate(names):
        for damage in (Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:20])):
            copy = shutil.copytree(rec.path, tmp_path / "copy")
            damage(copy / name)
            with pytest.raises(ModelError, match="damaged: run `recsys rebuild") as error:
                Recommender.open(copy)
            recsys.rebuild(copy, from_tables="--from-tables" in str(error.value))
            assert_frame_equal(Recommender.open(copy).recommend("new"), before, obj=number)
            shutil.rmtree(copy)


@pytest.mark.parametrize("size", [None, 0, 5000])
def test_a_damaged_log_is_never_given_up_silently(rec, size):
    rec.update(ratings={"new": {1: 5}})
    log = rec.path / "changes.sqlite"
    log.unlink() if size is None else log.write_bytes(log.read_bytes()[:size])
    for attempt in (Recommender.open, recsys.rebuild):
        with pytest.raises(ModelError, match=r"backup.*--discard-changes"):
            attempt(rec.path)
    rec.rebuild(discard_changes=True)
    rec.update(ratings={"newer": {1: 4}})
    assert rec.predict("newer", 1) == 4


def test_a_log_from_a_backup_takes_new_changes(rec, tmp_path):
    rec.backup(tmp_path / "saved")
    rec.update(ratings={"new": {1: 5, 2: 5}})
    rec.rebuild()
    shutil.copy(tmp_path / "saved/changes.sqlite", rec.path)
    restored = Recommender.open(rec.path)
    restored.update(ratings={"newer": {1: 4}})
    assert restored.predict("newer", 1) == 4


def test_without_its_manifest_a_model_goes_on_from_the_newest_data(rec):
    rec.update(remove_users=[1])
    rec.rebuild(neighbours=9)
    (rec.path / "manifest.json").unlink()
    rec.rebuild()
    assert rec.info()["neighbours"] == 9


def test_check_finds_a_changed_byte(rec, cli):
    file = rec.path / "v000001/arrays/data/ratings.values.npy"
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    assert cli("info", rec.path).status == 0
    assert file.name in cli("info", rec.path, "--check").err


def test_a_newer_format_asks_for_an_upgrade(rec, export):
    manifest = rec.path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    for attempt in (Recommender.open, recsys.rebuild, lambda path: Recommender.build(path, export)):
        with pytest.raises(ModelError, match="upgrade recsys"):
            attempt(rec.path)
