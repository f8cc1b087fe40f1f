"""The one-way normal model behind the fixed-sample comparisons: independent arms with one variance."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thresholds.basics.arrays import Floats
from thresholds.basics.errors import DomainError, InputError, quoted
from thresholds.basics.kinds import of_kind
from thresholds.basics.numbers import Number, real
from thresholds.engines.exact.joint_normal import degrees_of_freedom


@dataclass(frozen=True, eq=False)
class NormalModel:
    """Each arm's sample mean and size, and the common standard deviation."""

    labels: tuple[str, ...]
    means: Floats
    sizes: Floats
    sd: float
    #: The degrees of freedom of `sd`: infinite if it is known.
    df: float

    @classmethod
    def of(
        cls, means: ArrayLike, sizes: ArrayLike, sd: Number, df: Number | None, labels: Sequence[str] | None
    ) -> NormalModel:
        """Check a user's summary statistics. One size may stand for all arms."""
        try:
            centres = np.asarray(means, dtype=float)
            counts = np.broadcast_to(np.asarray(sizes, dtype=float), centres.shape)
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"means and sizes must be equally long lists of numbers; got {quoted(means)} and "
                f"{quoted(sizes)}. One size may stand for all."
            ) from None
        if centres.ndim != 1 or centres.size < 2 or not np.all(np.abs(centres) <= 1e150):
            raise DomainError(
                f"means must be two or more finite numbers; got {quoted(means)}. Give one an arm."
            )
        if not np.all((counts >= 1) & (counts <= 1e15)):
            raise DomainError(
                f"sizes must lie between 1 and 1e15; got {quoted(sizes)}. Leave out empty arms."
            )
        deviation = real(sd, "the standard deviation")
        if not 1e-140 <= deviation <= 1e150:
            raise DomainError(
                f"The standard deviation must lie in [1e-140, 1e150]; got {deviation:g}. Pass a positive one."
            )
        listed = range(1, centres.size + 1) if labels is None else labels
        names = tuple(map(str, of_kind(listed, Iterable, "labels", "a list of names")))
        if len(set(names)) != len(names) or len(names) != centres.size:
            raise InputError(
                f"labels must be {centres.size} different names; got {quoted(labels)}. Give one an arm."
            )
        return cls(names, centres, counts, deviation, degrees_of_freedom(df))

    def index(self, label: object, name: str) -> int:
        """Return the position of the arm called `label`."""
        if str(label) not in self.labels:
            raise InputError(
                f"{name} must be an arm's label; got {quoted(label)}. The arms: {quoted(self.labels)}."
            )
        return self.labels.index(str(label))

    def errors(
        self, arm: int | NDArray[np.intp], other: int | NDArray[np.intp] | slice = slice(None)
    ) -> Floats:
        """Return the standard error of the difference between `arm` and `other`, by default every arm."""
        return self.sd * np.sqrt(1 / self.sizes[arm] + 1 / self.sizes[other])

    def upper_tail(self, statistics: Floats) -> Floats:
        """Return one-sided p-values of standardised differences."""
        from scipy.special import ndtr, stdtr

        return np.asarray(ndtr(-statistics) if self.df == math.inf else stdtr(self.df, -statistics), float)
