"""What a hybrid's build saved, in the forms that use it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from recsys.data.dataset import Saved
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.content import Profiles
from recsys.methods.hybrid.latent import LatentProfiles, Topics
from recsys.methods.hybrid.matrices import faded_out
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.prior import OF_UNRATED, ColdStartPrior
from recsys.methods.hybrid.repeats import Repeats
from recsys.methods.hybrid.space import TermSpace
from recsys.methods.hybrid.weighting import Weighting

PUBLIC = "public."
"""Starts the names of what callers without a token get in place of another part."""
ITEM_PARTS = ("trend", "repeat_prior", "repeat_rate")
"""Parts of a score that are 0 for an item with no ratings."""


class Trained(dict[str, Any]):
    def __init__(self, saved: Saved) -> None:
        super().__init__(saved)
        self.parameters = Hyperparameters(**self["parameters"])
        self.weighting = Weighting.from_saved(self["weighting"])
        self.repeats = self["repeats"] and Repeats(**self["repeats"])
        self.space = TermSpace(
            self["idf"],
            self["term_fields"],
            np.array(self["field_slacks"]),
            np.array(self["field_shares"]),
            self.parameters.most_terms,
        )
        self.signal_weights = {
            name: np.array(each) for name, each in self["signal_weights"].items()
        }
        self.profiles: Mapping[str, Profiles] = {
            name: Profiles(self[f"profiles.{name}"], self[f"postings.{name}"], ridge)
            for name, ridge in self.parameters.profile_ridges.items()
        }
        self.latent = {
            name: LatentProfiles(*(self[f"{name}.{part}"] for part in LatentProfiles._fields))
            for name in ("topics", "embedding")
            if name in self.signal_weights
        }
        self.frozen_signals = [*self.profiles, *self.latent, *{"cosine"} & {*self.signal_weights}]

    def sources(
        self, signal: str, vectors: CSR, embeddings: Array | None, items: Array, exact: bool = False
    ) -> CSR:
        """By one of the `frozen_signals`, the built items that lead to items with this content."""
        p = self.parameters
        if signal == "cosine":
            nearest = self.profiles["tags"].candidates(vectors, items, p)
            return faded_out(nearest.first(p.cosine_neighbours), p.cosine_neighbours)
        if signal in self.profiles:
            return self.profiles[signal].sources(vectors, items, p)
        if signal == "topics":
            embeddings = Topics(self["topics.terms"], self["topics.directions"]).vectors(vectors)
        assert embeddings is not None
        return self.latent[signal].sources(embeddings, items, len(self["prior"]), p, exact)

    def cold_priors(self, counts: CSR) -> Array:
        """The priors of unrated items with these term counts."""
        cold_start = ColdStartPrior(self["cold_start_effects"], *self["tag_counts"])
        features = cold_start.features(counts, self.space.vectors(counts), self.parameters)
        return features @ [self["prior_weights"][name] for name in OF_UNRATED]


def with_terms(saved: Saved, terms: Array) -> Saved:
    """A trained hybrid that has forgotten all other terms."""

    def narrowed(name: str, value: Any) -> Any:
        if name in ("idf", "term_fields") or name.endswith("effects"):
            return value[terms]
        if name.startswith("profiles.") or name == "related.parts":
            return value.columns(terms)
        return value.take(terms) if "postings." in name else value

    kept = {name: narrowed(name, value) for name, value in saved.items()}
    if "topics.terms" in saved:
        stays = np.isin(saved["topics.terms"], terms)
        kept["topics.terms"] = terms.searchsorted(saved["topics.terms"][stays])
        kept["topics.directions"] = saved["topics.directions"][stays]
    return kept
