"""The hybrid for callers without a token, to whom no single user's taste may show.

The neighbours of an item that one person liked are that person's other items. So a rare item gets
the item-item weights, prior and rating bias of a new item with its tags, and loses its own.
"""

import numpy as np

from recsys.data.dataset import Dataset, Saved
from recsys.kernels.csr import CSR
from recsys.methods.hybrid import prior, tag_effects
from recsys.methods.hybrid.blending import blend
from recsys.methods.hybrid.content import by_source
from recsys.methods.hybrid.matrices import table_of
from recsys.methods.hybrid.trained import ITEM_PARTS, PUBLIC, Trained
from recsys.methods.popularity import CROWD


def public_part(trained: Trained, data: Dataset, mlt: CSR) -> Saved:
    """What to save beside `trained`, from the build's data and MoreLikeThis table."""
    counts, items = data.content.built, len(trained["prior"])
    ratings = trained.weighting.interaction_weights(data.ratings.built_with_guests)
    liked = ratings.indices[ratings.values > 0]
    rated = trained["buckets"][:, prior.UNRATED] == 0
    rare = rated & (np.bincount(liked, minlength=items) < CROWD)
    if not rare.any():
        return {"has_rare_items": False}
    # A tag that only rare items have would lead to what their users like, so it stands for them.
    common, telling = rated & ~rare, np.zeros(counts.width, bool)
    telling[counts.take(np.flatnonzero(rare)).indices] = True
    telling[counts.take(np.flatnonzero(common)).indices] = False
    by_tags = rare | (~rated & (counts.keep(telling[counts.indices]).lengths > 0))

    rows, p = np.flatnonzero(by_tags), trained.parameters
    vectors, embeddings = (
        trained.space.vectors(counts.take(rows)),
        data.describe(rows, as_built=True).embeddings,
    )
    sources = {
        name: trained.sources(name, vectors, embeddings, rows)
        for name in trained.frozen_signals
        if name in ("tags", "embedding")
    }
    sources["mlt"] = mlt.take(rows).first(p.mlt_neighbours)
    tables = {
        name: by_source(each.spread_rows(rows, items), by_tags) for name, each in sources.items()
    }

    buckets, priors = np.array(trained["buckets"]), np.array(trained["prior"])
    buckets[rare] = prior.buckets(np.zeros(1))
    cold = trained.cold_priors(counts.take(np.flatnonzero(rare)))
    # A new item may yet become popular, but a rare one has had its chance.
    priors[rare] = np.minimum(cold, np.quantile(priors[common], 0.1) if common.any() else np.inf)
    own, postings = trained["item_weights"], trained.profiles["audience_tags"].postings
    anew, replaced = (
        blend(tables, trained.signal_weights, buckets, priors, p),
        by_tags.repeat(trained.weighting.channels),
    )

    def item_weights(rows: slice) -> CSR:
        block = own.block(rows)
        stays = ~replaced[rows].repeat(block.lengths) & ~by_tags[block.indices]
        return block.keep(stays).beside(anew.block(rows))

    part = {
        "rare": rare,
        "item_weights": table_of(item_weights, own.height, len(own.indices) + len(anew.indices)),
        "prior": priors,
        "by_prior": np.argsort(-priors, kind="stable").astype(np.int32),
        "buckets": buckets,
        **{name: trained[name] * ~rare for name in ITEM_PARTS},
        "postings.audience_tags": postings.keep(
            ~rare[postings.indices] & ~telling[postings.entry_rows]
        ),
    }
    if "rating" in trained:
        shifts = part["rating.shifts"] = np.zeros(items + 1)
        shifts[rows] = tag_effects.total(vectors, trained["rating.tag_effects"]) * rare[rows]
    return {"has_rare_items": True} | {PUBLIC + name: value for name, value in part.items()}
