#!/usr/bin/env python3
"""Time recsys beside its peers, at scale, and through every interface, as Markdown tables.

It needs Linux and the extras `peers` and `test`. RECSYS_THREADS sets everyone's threads.
"""

import argparse
import multiprocessing
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import pandas as pd
from synthetic import write_catalogue, write_events
from timing import RECSYS, Cost, print_table, whole_process

from recsys import Recommender
from recsys.datasets import sample_folder

REAL = ("course-2013", "ml-latest-small", "citeulike-a")
PARTS = ("scale", "races", "verbs")


class Models:
    """Each is built once, by the command line, when it is first needed."""

    def __init__(self, data: Path, scratch: Path, seed: int) -> None:
        self._data, self._scratch, self._seed = data, scratch, seed

    def cost(self, name: str | int, skewed: bool = False) -> Cost:
        if isinstance(name, int):
            source = write_catalogue(self._scratch / "source", name, self._seed, skewed)
        else:
            source = sample_folder() if name == "sample" else self._data / name
        return whole_process(
            *RECSYS, "build", self._scratch / f"{name}{' skewed' * skewed}", source
        )

    def __getitem__(self, name: str | int) -> Recommender:
        if not (self._scratch / str(name)).exists():
            self.cost(name)
        return Recommender.open(self._scratch / str(name))


def label(name: str | int) -> str:
    return f"{name:,} items" if isinstance(name, int) else name


def scale(models: Models, sizes: list[int]) -> Iterator[list[object]]:
    for name in (*REAL, *sizes):
        build, rec = models.cost(name), models[name]
        info = rec.info()
        disk = sum(size for size, _ in rec.snapshot().version.record.files.values())
        lists = (
            whole_process(*RECSYS, verb, rec.path, "--all") for verb in ("recommend", "similar")
        )
        yield [
            label(name),
            f"{info['built_tags']:,}",
            f"{info['built_ratings']:,}",
            build,
            f"{disk / 1e6:,.0f} MB",
            *lists,
        ]
        if name == sizes[len(sizes) // 2]:
            skew = "the same, with a tag on every item and a user with 50,000 ratings"
            yield [skew, "", "", models.cost(name, skewed=True), "", "", ""]


def all_races(
    models: Models, data: Path, scratch: Path, sizes: list[int], yelp: Path | None
) -> Iterator[list[str]]:
    import races

    middle, largest = sizes[len(sizes) // 2], sizes[-1]
    yield from races.neighbours("citeulike-a, one thread", models["citeulike-a"], threads=1)
    for name in ("citeulike-a", middle):
        yield from chain(
            races.neighbours(label(name), models[name]),
            races.neighbours_from_index(label(name), models[name]),
        )
    yield from races.citeulike(data / "citeulike-a", scratch)
    if yelp:
        yield from races.builds("yelp2018", pd.read_parquet(yelp), None, scratch / "yelp")
    yield from races.first_demo(scratch)
    yield from races.movielens(data / "ml-latest-small", scratch)
    yield from races.course(data / "course-2013", scratch)
    for name in ("course-2013", largest):
        yield from races.start_up(label(name), models[name])
    for name in ("citeulike-a", largest):
        yield from races.live_updates(label(name), models[name], scratch)


def print_verbs(name: str, rec: Recommender) -> None:
    import verbs

    print_table([f"On {name}", *verbs.HEADING[1:]], verbs.rows(rec))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {', '.join(REAL)}")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--events", type=int, help="also build a shop of so many events")
    parser.add_argument("--yelp", type=Path, help="yelp2018's training rows, as Parquet")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, sizes = Path(folder), arguments.sizes
        models = Models(arguments.data, scratch, arguments.seed)
        models.cost("sample")  # compiles the kernels
        if "scale" in arguments.only:
            heading = [
                "Catalogue",
                "Tags",
                "Ratings",
                "`build`",
                "On disk",
                "`recommend --all`",
                "`similar --all`",
            ]
            print_table(heading, scale(models, sizes))
        if arguments.events:
            shop = write_events(scratch / "events", arguments.events, arguments.seed)
            cost = whole_process(*RECSYS, "build", scratch / "shop", shop)
            print(f"\nThe build of {arguments.events:,} events: {cost}")
        if "races" in arguments.only:
            from races import HEADING

            print_table(HEADING, all_races(models, arguments.data, scratch, sizes, arguments.yelp))
        for name in (*REAL, sizes[-1]) if "verbs" in arguments.only else ():
            process = multiprocessing.get_context("spawn").Process(
                target=print_verbs, args=(label(name), models[name])
            )
            process.start()
            process.join()
            if process.exitcode:
                sys.exit(process.exitcode)


if __name__ == "__main__":
    main()
