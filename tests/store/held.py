"""What a model holds, read through its public verbs."""

import os
import time

from recsys.evaluation.splits import same_pairs


def ratings_of(rec):
    """The rated items, which a model lists at their own ratings or weights."""
    lists = rec.recommend_batch(n=1000, method="slope-one", include_rated=True).to_frame()
    unrated = rec.recommend_batch(n=1000, method="slope-one").to_frame()
    rated = lists[~same_pairs(lists, unrated)]
    return {
        (str(user), str(item)): score
        for user, item, score in rated[["user", "item", "score"]].itertuples(index=False)
    }


def matching(rec, where):
    return set(rec.search("*", 1000, where=where)["item"].tolist())


def export(file, lines, at=None):
    """A file whose time is exact, where the file system's own clock lags by a tick."""
    file.write_text("".join(f"{line}\n" for line in lines))
    at = time.time() if at is None else at
    os.utime(file, (at, at))
    return file
