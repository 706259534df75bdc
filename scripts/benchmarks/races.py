"""recsys beside its peers, in one process and on the same number of threads."""

import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
import pandas as pd
import peers
from scipy import sparse
from stock_lucene import stock_neighbours
from timing import RECSYS, duration, once, side_by_side, whole_process

from recsys import Recommender, kernels
from recsys.evaluation import split_data
from recsys.index import LuceneIndex
from recsys.methods import more_like_this
from recsys.methods.protocol import others_than
from recsys.progress import silent

HEADING = ["Work", "recsys", "Against", "Speed-up", "Goal", "Met"]
THREADS = kernels.thread_count()
Row = list[str]


def row(work: str, ours: float, rivals: dict[str, float], goal: float) -> Row:
    against = "; ".join(f"{name}: {duration(seconds)}" for name, seconds in rivals.items())
    ratio = min(rivals.values()) / ours
    return [
        work,
        duration(ours),
        against,
        f"{ratio:.3g}×",
        f"{goal:.2g}×",
        "yes" if ratio >= goal else "**no**",
    ]


def neighbours(name: str, rec: Recommender, threads: int = THREADS) -> Iterator[Row]:
    """The peers compute the plain product. Ours also counts the matches, for `coord`."""
    from implicit.nearest_neighbours import all_pairs_knn
    from sparse_dot_topn import sp_matmul_topn

    now = rec.snapshot()
    queries, documents = now.model.mlt.queries, now.model.mlt.documents.whole()
    left, right = sparse.csr_matrix(queries.to_scipy()), sparse.csr_matrix(documents.to_scipy())
    cut = others_than(np.arange(queries.height), 20, now.data.items.ranks)

    def nearest() -> None:
        with patch.dict(os.environ, RECSYS_THREADS=str(threads)):
            kernels.nearest(queries, documents, cut, coord=True)

    ours, topn, pairs = side_by_side(
        nearest,
        lambda: sp_matmul_topn(left, right, 21, sort=True, n_threads=threads),
        lambda: all_pairs_knn(right, 21, threads, show_progress=False),
        rounds=9 if queries.height < 50_000 else 1,
    )
    yield row(
        f"Top-20 neighbours of all items, {name}",
        ours,
        {"sparse_dot_topn": topn, "implicit": pairs},
        4,
    )


def neighbours_from_index(name: str, rec: Recommender, sample: int = 3000) -> Iterator[Row]:
    """Lucene's loop runs on threads too, over a sample, and is scaled up to all items."""
    now = rec.snapshot()
    items = now.data.items.take(
        np.random.default_rng(0).permutation(len(now.data.items))[:sample]
    ).tolist()
    with LuceneIndex(now.version.index) as index:
        ours, stock = side_by_side(
            lambda: more_like_this.train(now.data, now.version.settings, now.model.index, silent),
            lambda: list(
                kernels.in_blocks(
                    lambda rows: stock_neighbours(index, items[rows]), len(items), 100
                )
            ),
            rounds=3,
        )
    scaled = stock * len(now.data.items) / len(items)
    yield row(f"The same from a built index, {name}", ours, {"Lucene's MoreLikeThis": scaled}, 10)


def builds(
    name: str, ratings: pd.DataFrame, tags: pd.DataFrame | None, model: Path
) -> Iterator[Row]:
    """The first build lacks a hundredth of the rows, which the rebuild then brings."""
    likes = peers.Training.of(ratings, ratings[:0].assign(tag="") if tags is None else tags, None)
    yesterday = ratings.sample(frac=0.99, random_state=0).sort_index()
    first, nightly, fit = side_by_side(
        lambda: Recommender.build(model, ratings=yesterday, tags=tags),
        lambda: Recommender.open(model).rebuild(ratings=ratings),
        lambda: with_blas(1, peers.ALS(THREADS).fit, likes),
        rounds=1,
    )
    yield row(f"First build, {name}", first, {"ALS": fit}, 0.35)
    yield row(f"Nightly rebuild, {name}", nightly, {"ALS": fit}, 1)


def citeulike(folder: Path, scratch: Path) -> Iterator[Row]:
    """The peers' lists have no filter, even where ours do."""
    ratings, tags = (
        pd.read_csv(folder / f"{name}.csv", keep_default_na=False) for name in ("ratings", "tags")
    )
    yield from builds(folder.name, ratings, tags, model := scratch / "race")
    training = peers.Training.of(ratings, tags, None)
    likes, users = training.likes, np.arange(len(training.users))
    als = with_blas(1, peers.ALS(THREADS).fit, training)
    bm25 = peers.BM25(THREADS, **peers.BM25.BEST[folder.name] | {"K": 500})
    filters = {"": None, ", filtered": f'-"{tags["tag"].mode()[0]}"'}

    rec, doubles = Recommender.open(model), likes.astype(np.float64)
    models = {"ALS": (als.model, likes), "BM25": (bm25.fit(training).model, doubles)}
    for label, where in filters.items():
        ours, *theirs = side_by_side(
            lambda where=where: rec.recommend_batch(where=where).to_frame(),
            *(partial(peer.recommend, users, rows, 10) for peer, rows in models.values()),
        )
        yield row(f"Top 10 for all users{label}", ours, dict(zip(models, theirs, strict=True)), 5)

    positions = {user: at for at, user in enumerate(training.users.values.to_pylist())}
    item_ids, some = training.items.values.to_numpy(), list(positions)[::10]

    def one_by_one(peer, rows):
        for user in some:
            items, scores = peer.recommend(positions[user], rows[positions[user]], 10)
            pd.DataFrame({"item": item_ids[items], "score": scores})

    for label, where in filters.items():
        ours, *theirs = side_by_side(
            lambda where=where: [len(rec.recommend(user, where=where)) for user in some],
            *(partial(one_by_one, *pair) for pair in models.values()),
        )
        rivals = {name: seconds / len(some) for name, seconds in zip(models, theirs, strict=True)}
        yield row(f"Top 10 for one user{label}", ours / len(some), rivals, 2)


def with_blas(threads: int, work, *arguments):
    """implicit asks for one BLAS thread beside its own threads."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(threads, "blas"):
        return work(*arguments)


def _fit_and_predict(
    split, scratch: Path, method: str, rivals: dict[str, peers.SVD], with_tags: bool = False
):
    """For ours and then each rival: seconds to fit, seconds to predict, and the RMSE."""
    training = peers.Training.of(split.history, split.train.tags, None, split.items.values)
    predictions = 9 if method == "hybrid" else 1  # the others' rivals take minutes
    pairs, truth = split.test[["user", "item"]], split.test["rating"].to_numpy()
    cells = training.users.positions(pairs["user"]), training.items.positions(pairs["item"])
    sources = {"ratings": split.history, "tags": split.train.tags if with_tags else None}

    def measured(fit, predict):
        start, model = time.perf_counter(), fit()
        fitting, errors = time.perf_counter() - start, predict(model) - truth
        again = median(once(lambda: predict(model)) for _ in range(predictions))
        return fitting, again, float(np.sqrt(np.nanmean(errors**2)))

    yield measured(
        lambda: Recommender.build(scratch / method, **sources, method=method),
        lambda rec: rec.predict_batch(pairs).to_frame()["prediction"].to_numpy(),
    )
    for peer in rivals.values():
        yield measured(partial(peer.fit, training), lambda fitted: fitted.predict(*cells))


def movielens(folder: Path, scratch: Path) -> Iterator[Row]:
    rivals = {
        "SVD": peers.SVD.best(folder.name),
        "KNNBaseline": peers.KNNBaseline.best(folder.name),
    }
    ours, *theirs = _fit_and_predict(split_data(folder), scratch, "hybrid", rivals, with_tags=True)
    predicting = {name: times[1] for name, times in zip(rivals, theirs, strict=True)}
    yield row("Hybrid prediction of all test rows, ml-latest-small", ours[1], predicting, 5)
    both = {"SVD and KNNBaseline together": sum(sum(times[:2]) for times in theirs)}
    yield row("The same with the build", sum(ours[:2]), both, 1)


class UserKNN(peers.SVD):
    def _algorithm(self, surprise, settings):
        return surprise.KNNBasic(sim_options={"name": "pearson", "user_based": True}, verbose=False)


class SlopeOne(peers.SVD):
    def _algorithm(self, surprise, settings):
        return surprise.SlopeOne()


def course(folder: Path, scratch: Path) -> Iterator[Row]:
    split = split_data(folder)
    for method, name, peer in (
        ("user-user", "KNNBasic", UserKNN()),
        ("slope-one", "SlopeOne", SlopeOne()),
    ):
        ours, theirs = _fit_and_predict(split, scratch, method, {name: peer})
        work = f"`{method}` build and all test rows, course-2013 (RMSE {ours[2]:.4f})"
        yield row(
            work, sum(ours[:2]), {f"Surprise's {name} (RMSE {theirs[2]:.4f})": sum(theirs[:2])}, 5
        )


def start_up(name: str, rec: Recommender) -> Iterator[Row]:
    data = rec.snapshot().data
    commands = [
        [sys.executable, "-c", "import pandas"],
        [*RECSYS, "similar", rec.path, data.items[len(data.items) // 2]],
        [*RECSYS, "recommend", rec.path, data.users[len(data.users) // 2]],
    ]
    runs = [[whole_process(*command).seconds for command in commands] for _ in range(11)]
    pandas, similar, recommend = map(median, zip(*runs, strict=True))
    yield row(
        f"`recsys similar`, whole process, {name}", similar, {"importing pandas": pandas}, 1 / 2
    )
    yield row(
        f"`recsys recommend`, whole process, {name}", recommend, {"importing pandas": pandas}, 1 / 3
    )


def first_demo(scratch: Path) -> Iterator[Row]:
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(scratch / "kernels")):
        first, second = (whole_process(*RECSYS, "demo").seconds for _ in range(2))
    yield row("The first demo after installing", first, {"the second": second}, 1 / 4)


def live_updates(name: str, original: Recommender, scratch: Path) -> Iterator[Row]:
    """A rating until `recommend` shows it, and a new item until `similar` and `recommend` do."""
    original.backup(scratch / f"live {name}")
    rec, rng = Recommender.open(scratch / f"live {name}"), np.random.default_rng(0)
    data = rec.snapshot().data

    def some(ids, count):
        return ids.take(rng.integers(0, len(ids), count)).tolist()

    def tags():
        return [data.tags.name(term) for term in rng.choice(data.tags.built.indices, 10).tolist()]

    def rate():
        (user,), (item,) = some(data.users, 1), some(data.items, 1)
        rec.update(ratings=[(user, item, 4)])
        assert item not in rec.recommend(user)["item"].tolist()

    def add_item():
        item = int(rng.integers(10**9, 10**12))
        rec.update(tags={item: tags()})
        assert len(rec.similar(item)) == len(rec.recommend(history=[item])) == 10

    ratings = pd.DataFrame({"user": some(data.users, 100_000), "item": some(data.items, 100_000)})
    ratings["rating" if data.ratings.scale else "count"] = 4
    backlogs = {
        "100,000 ratings": {"ratings": ratings},
        "those and 10,000 items": {"tags": {10**8 + item: tags() for item in range(10_000)}},
    }
    for pending, changes in backlogs.items():
        rec.update(**changes)
        for kind, seconds in zip(
            ("rating", "item"), side_by_side(rate, add_item, rounds=9), strict=True
        ):
            yield row(
                f"One live {kind} until it shows, {name}, {pending} pending",
                seconds,
                {"limit": 0.05},
                1,
            )
