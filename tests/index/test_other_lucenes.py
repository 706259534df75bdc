"""A model opens whole on any Lucene 10, whichever wrote it."""

import json
import os
import subprocess
import sys

import pytest

from recsys.datasets import sample_folder
from scripts import hatch_build

pytestmark = pytest.mark.slow

ANSWERS = """
import json, sys
from recsys import Recommender

def answers(rec):
    rec.info(check=True)
    lists = rec.similar(1, method="lucene"), rec.search("star wras")
    lists += (rec.recommend(1, method="lucene"),)
    return [rec.term_vector(1), *(each.round(4).to_dict("list") for each in lists)]

if sys.argv[2:]:
    Recommender.build(sys.argv[2], sys.argv[3], method="mlt").close()
print(json.dumps(answers(Recommender.open(sys.argv[1]))))
"""


def answers(model, *build, **variables):
    command = [sys.executable, "-c", ANSWERS, model, *build]
    return json.loads(subprocess.check_output(command, env=os.environ | variables))


@pytest.mark.parametrize("version", [hatch_build.OLDEST, hatch_build.NEWEST])
def test_each_reads_the_others_models(films, tmp_path, version):
    hatch_build.fetch_jars(tmp_path / "jars", version)
    other = {"RECSYS_JARS": str(tmp_path / "jars"), "RECSYS_BRIDGE": "jpype"}
    expected = answers(films.path)
    assert answers(films.path, tmp_path / "theirs", sample_folder(), **other) == expected
    assert answers(tmp_path / "theirs") == expected
