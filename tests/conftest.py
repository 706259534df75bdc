import io
import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from recsys import Recommender
from recsys.cli import main
from recsys.datasets import sample_folder
from recsys.methods import registry
from tests.frames import EXACT_FLOATS, with_text
from tests.methods.own import SOURCE

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def skip_or_fail_in_ci(reason):
    """CI must not pass for want of what its tests need."""
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    stop(reason)


def folder_in(variable, meaning):
    if not os.environ.get(variable):
        skip_or_fail_in_ci(f"set {variable} to {meaning}")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def solr_prefix():
    return folder_in("RECSYS_TEST_SOLR", "a conda environment with apache-solr")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the real data sets (data/) and reference answers (reference/)."""
    return folder_in("RECSYS_TEST_DATA", "the folder with the real data sets")


@pytest.fixture(scope="session")
def shared_path(shared):
    """Gives a path in `shared`. For whatever `recsys download` does not offer, so may be absent."""

    def find(name):
        if not (shared / name).exists():
            stop = pytest.skip if os.environ.get("RECSYS_TEST_PARTIAL") else skip_or_fail_in_ci
            stop(f"needs {name} in RECSYS_TEST_DATA")
        return shared / name

    return find


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    """The film sample's model. Tests that change a model use `own_films`."""
    return Recommender.build(tmp_path_factory.mktemp("films"), sample_folder())


@pytest.fixture(autouse=True)
def only_built_in_methods(monkeypatch):
    """What a test registers ends with it."""
    monkeypatch.setattr(registry, "registered", dict(registry.registered))


@pytest.fixture
def own_methods():
    exec(SOURCE, {})


@pytest.fixture
def own_films(films, tmp_path):
    films.backup(tmp_path / "films")
    with Recommender.open(tmp_path / "films") as copy:
        yield copy


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return with_text(pd.read_csv(io.StringIO(self.out), **EXACT_FLOATS))


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Result(stop.value.code, *capsys.readouterr())

    return run
