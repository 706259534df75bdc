import functools
import shutil
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recsys.datasets import download, sample_folder, terms
from recsys.errors import InputError
from recsys.tables.options import ReadOptions
from recsys.tables.read import read_tables
from recsys.tables.sources import find_sources
from tests.frames import with_text
from tests.tables.reading import read_tags

ROOT = Path(__file__).parents[2]


@pytest.fixture
def publisher(tmp_path):
    """A folder, and the address at which a local server offers it."""
    (folder := tmp_path / "published").mkdir()
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("course-2013", (338_355, 41_980, 100)), ("ml-latest-small", (100_836, 25_733, 9_742))],
)
def test_download_and_read(shared, publisher, tmp_path, name, sizes):
    published, url = publisher
    if name == "course-2013":
        shutil.copytree(shared / "data" / name, published, dirs_exist_ok=True)
    else:
        shutil.make_archive(published / name, "zip", shared / "data", name)
    folder = download(name, tmp_path / "data", url)
    tables = read_tables(**find_sources(folder))
    assert (len(tables.ratings), len(tables.tags), len(tables.items)) == sizes
    assert tables.summary.warnings == []
    assert "GroupLens" in terms(name)
    assert download(name, folder, f"{url}/gone") == folder


def test_a_failed_download_keeps_nothing(publisher, tmp_path):
    published, url = publisher
    folder = tmp_path / "data"
    with pytest.raises(InputError, match=r"cannot download course-2013 .*404"):
        download("course-2013", folder, url)
    for file in ("ratings.csv", "movie-tags.csv", "movie-titles.csv"):
        (published / file).write_text("changed")
    with pytest.raises(InputError, match="wrong SHA-256"):
        download("course-2013", folder, url)
    assert list(folder.iterdir()) == []


def test_a_download_replaces_no_file(publisher, save):
    mine = save("mine", "ratings.csv")
    with pytest.raises(InputError, match="exists"):
        download("course-2013", mine.parent, publisher[1])
    assert mine.read_text() == "mine"


def test_unknown_data_set():
    with pytest.raises(InputError, match="choose course-2013 or ml-latest-small"):
        terms("netflix")


def test_course_tags_are_read_to_the_letter(shared):
    folder = shared / "data" / "course-2013"
    lines = (folder / "movie-tags.csv").read_bytes().decode().rstrip("\n").split("\n")
    tags = read_tags(folder / "movie-tags.csv")
    assert [f"{item},{tag}" for item, tag in tags.to_numpy()] == lines


def test_course_tags_in_latin_1_need_their_encoding(shared_path):
    file = shared_path("data/course-2013/movie-tags-latin1.csv")
    with pytest.raises(InputError, match=r"line \d+: not utf-8 text.*--encoding"):
        read_tags(file)
    latin = read_tags(file, ReadOptions(encoding="latin-1"))
    assert_frame_equal(latin, read_tags(file.with_name("movie-tags.csv")))


def test_bookmarks_are_events(shared_path):
    folder = shared_path("data/citeulike-a")
    tables = read_tables(**find_sources(folder))
    assert_frame_equal(tables.ratings, pd.read_csv(folder / "ratings.csv").assign(weight=1.0))
    assert_frame_equal(
        tables.tags, with_text(pd.read_csv(folder / "tags.csv", keep_default_na=False))
    )


def test_every_sample_film_has_tags_and_ratings():
    tables = read_tables(**find_sources(sample_folder()))
    assert set(tables.items["item"]) == set(tables.tags["item"]) == set(tables.ratings["item"])


def test_the_script_writes_the_samples_that_are_committed(tmp_path):
    script = ROOT / "scripts" / "make_sample_ratings.py"
    subprocess.run([sys.executable, script, "--output", tmp_path], check=True)
    for name in ("films/ratings.csv", "shop/orders.csv"):
        assert (tmp_path / name).read_text() == (ROOT / "data" / name).read_text()
