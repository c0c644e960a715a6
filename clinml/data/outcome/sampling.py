"""How the rows stand for a population: their survey weights, their clusters and their sites."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from clinml.base import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Sampling:
    """Each part is None where the rows are a simple sample of one clinic.

    Attributes
    ----------
    weights
        For how many people each row stands, scaled to a mean of 1 in the whole study.
    clusters
        Each row's cluster or matched set, from 0. A patient is in only one.
    strata
        The stratum of each *cluster*. Some of the rows keep them all, since a subgroup's variance needs them.
    sites
        Each row's site, as a position in ``site_names``.
    class_weights
        By ``Target.classes``, what brings the rows to a stated prevalence. It ``is_exact`` for the rows that it was
        worked out on, but not for a subgroup of them.
    is_case_control
        The rows were chosen by their outcome.
    site_intercepts
        A model that is fitted to these rows gives each site an intercept of its own.
    """

    weights: Floats | None = None
    clusters: Ints | None = None
    strata: Ints | None = None
    sites: Ints | None = None
    site_names: tuple[str, ...] = ()
    class_weights: Floats | None = None
    is_exact: bool = False
    is_case_control: bool = False
    site_intercepts: bool = False

    @property
    def is_weighted(self) -> bool:
        """Whether the rows stand for a population with another mix of patients."""
        return self.weights is not None or self.class_weights is not None

    def take(self, rows: Ints | Bools) -> Self:
        return replace(
            self,
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            sites=None if self.sites is None else self.sites[rows],
            is_exact=False,
        )

    def with_sites(self, labels: pd.Series) -> Self:
        """``labels`` are categories, in the order in which to show them."""
        labels = labels.cat.remove_unused_categories()
        return replace(self, sites=labels.cat.codes.to_numpy(np.int64), site_names=tuple(labels.cat.categories))

    def units(self, patients: Ints) -> Ints:
        """What stays on one side of a split: a whole cluster, or else a patient."""
        return patients if self.clusters is None else self.clusters

    def frame(self) -> pd.DataFrame:
        """As a study folder keeps it."""
        stratum = None if self.strata is None else self.strata[self.clusters]
        site = None if self.sites is None else pd.Categorical.from_codes(self.sites, self.site_names)
        columns = {"weight": self.weights, "cluster": self.clusters, "stratum": stratum, "site": site}
        return pd.DataFrame({name: values for name, values in columns.items() if values is not None})

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        weights, clusters = (frame[name].to_numpy() if name in frame else None for name in ("weight", "cluster"))
        strata = frame.groupby("cluster")["stratum"].first().to_numpy() if "stratum" in frame else None
        sampling = cls(weights, clusters, strata)
        return sampling.with_sites(frame["site"]) if "site" in frame else sampling
