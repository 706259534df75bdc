"""What a hybrid's build saved, in the forms that use it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from recsys.data.dataset import Saved
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid.content import Profiles, TagSpace
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.prior import OF_UNRATED, ColdStartPrior
from recsys.methods.hybrid.repeats import Repeats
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
        self.space = TagSpace(self["idf"], self["tag_slack"])
        self.signal_weights = {
            name: np.array(each) for name, each in self["signal_weights"].items()
        }
        self.profiles: Mapping[str, Profiles] = {
            name: Profiles(self[f"profiles.{name}"], self[f"postings.{name}"], ridge)
            for name, ridge in self.parameters.profile_ridges.items()
        }

    def cold_priors(self, counts: CSR) -> Array:
        """The priors of unrated items with these term counts."""
        cold_start = ColdStartPrior(self["cold_start_effects"], *self["tag_counts"])
        features = cold_start.features(counts, self.space.vectors(counts), self.parameters)
        return features @ [self["prior_weights"][name] for name in OF_UNRATED]


def with_terms(saved: Saved, terms: Array) -> Saved:
    """A trained hybrid that has forgotten all other terms."""

    def narrowed(name: str, value: Any) -> Any:
        if name == "idf" or name.endswith("effects"):
            return value[terms]
        if name.startswith("profiles."):
            return value.columns(terms)
        return value.take(terms) if "postings." in name else value

    return {name: narrowed(name, value) for name, value in saved.items()}
