"""Statistics that are merged batch by batch, so memory use is independent of the run count."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from snaketd.array_types import FloatArray

# The 97.5% quantiles of Student's t distribution, for 1 to 10 degrees of freedom.
T_QUANTILES_975 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


class Moments(NamedTuple):
    """The count, mean and sum of squared deviations of samples: scalars, or whole curves."""

    sample_count: int = 0
    mean: Any = math.nan
    sum_squared_deviations: Any = math.nan

    @staticmethod
    def from_samples(samples: FloatArray) -> Moments:
        """Return the moments of `samples` along its first axis."""
        if not len(samples):
            return Moments()
        with np.errstate(over="ignore", invalid="ignore"):
            mean = samples.mean(axis=0)
            deviations = samples - mean
            return Moments(len(samples), mean, np.einsum("i...,i...->...", deviations, deviations))

    def merge(self, other: Moments) -> Moments:
        """Return the moments of both sets of samples, by Chan, Golub and LeVeque's formula."""
        if not (self.sample_count and other.sample_count):
            return self if self.sample_count else other
        with np.errstate(over="ignore", invalid="ignore"):
            sample_count, delta = self.sample_count + other.sample_count, other.mean - self.mean
            mean = self.mean + delta * (other.sample_count / sample_count)
            within_sum = self.sum_squared_deviations + other.sum_squared_deviations
            between_sum = delta * delta * (self.sample_count * other.sample_count / sample_count)
            return Moments(sample_count, mean, within_sum + between_sum)

    @property
    def std(self) -> Any:
        """The sample standard deviation, shaped like `mean`; NaN for fewer than two samples."""
        if self.sample_count < 2:
            return self.mean * math.nan
        return np.sqrt(self.sum_squared_deviations / (self.sample_count - 1))

    @property
    def stderr(self) -> Any:
        return self.std / math.sqrt(max(1, self.sample_count))

    @property
    def margin_of_error(self) -> Any:
        """Half the width of the 95% confidence interval of the mean."""
        return get_t_critical_value(self.sample_count) * self.stderr


def compute_ratio_components(numerators: FloatArray, denominators: FloatArray) -> Moments:
    """Return the moments of `numerators`, `denominators` and their sum, stacked in that order.

    The result can be merged across batches, and then passed to `compute_ratio_moments`. The
    variance of the sum determines the covariance of the other two.
    """
    return Moments.from_samples(
        np.stack([numerators, denominators, numerators + denominators], axis=1)
    )


def compute_ratio_moments(components: Moments) -> Moments:
    """Return moments whose mean is sum(numerators) / sum(denominators), or NaN for 0/0.

    `components` comes from `compute_ratio_components`. The variance is by the delta method.
    """
    if not components.sample_count:
        return components
    numerator_squares, denominator_squares, total_squares = components.sum_squared_deviations
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = components.mean[0] / components.mean[1]
        residual_squares = (
            numerator_squares
            - ratio * (total_squares - numerator_squares - denominator_squares)
            + ratio**2 * denominator_squares
        )
        return Moments(
            components.sample_count,
            ratio,
            np.maximum(residual_squares, 0) / components.mean[1] ** 2,
        )


def get_t_critical_value(sample_count: int) -> float:
    """Return the two-sided 95% critical value of Student's t for `sample_count` samples.

    Above 10 degrees of freedom, the value is approximated.
    """
    degrees_of_freedom = max(1, sample_count - 1)
    if degrees_of_freedom <= len(T_QUANTILES_975):
        return T_QUANTILES_975[degrees_of_freedom - 1]
    return 1.96 + 2.37 / degrees_of_freedom + 3.1 / degrees_of_freedom**2


def is_difference_insignificant(first: Moments, second: Moments) -> bool:
    """Return whether the 95% confidence interval of the difference of the means includes 0.

    Return True if either has fewer than two samples, and so no interval.
    """
    return not abs(first.mean - second.mean) > math.hypot(
        first.margin_of_error, second.margin_of_error
    )


class Histogram:
    """A streaming histogram whose bins merge as the range of the samples grows.

    `bin_width` is a power of two, and `counts[i]` counts the bin centered on `i * bin_width`.
    """

    MAX_BIN_COUNT = 4096

    def __init__(self) -> None:
        self.bin_width = 0.0
        self.counts: Counter[int] = Counter()
        self.moments = Moments()

    def add_samples(self, samples: FloatArray) -> None:
        """Add the finite values in `samples`, widening the bins if necessary."""
        samples = samples[np.isfinite(samples)]
        if not len(samples):
            return
        self.moments = self.moments.merge(Moments.from_samples(samples))
        low, high = float(samples.min()), float(samples.max())
        if self.counts:
            low, high = min(low, self.min_bin_center), max(high, self.max_bin_center)
        bin_width = round_up_to_power_of_two(
            max((high - low) / self.MAX_BIN_COUNT, max(-low, high) * 1e-9, self.bin_width) or 1e-9
        )
        counts = self.rebin_counts(bin_width)
        bin_indices, bin_counts = np.unique(np.floor(samples / bin_width + 0.5), return_counts=True)
        counts.update(dict(zip(map(int, bin_indices), bin_counts.tolist(), strict=True)))
        self.bin_width, self.counts = bin_width, counts

    @property
    def min_bin_center(self) -> float:
        return min(self.counts) * self.bin_width

    @property
    def max_bin_center(self) -> float:
        return max(self.counts) * self.bin_width

    def rebin_counts(self, bin_width: float) -> Counter[int]:
        """Return new counts by bin index for the coarser `bin_width`, without changing `counts`."""
        counts: Counter[int] = Counter()
        for index, sample_count in self.counts.items():
            counts[math.floor(index * self.bin_width / bin_width + 0.5)] += sample_count
        return counts

    def compute_quantile(self, fraction: float) -> float:
        """Return the center of the bin that contains the quantile `fraction`."""
        bin_indices = sorted(self.counts)
        quantile_mask = (
            np.cumsum([self.counts[index] for index in bin_indices])
            >= fraction * self.moments.sample_count
        )
        return bin_indices[int(quantile_mask.argmax())] * self.bin_width


def round_up_to_power_of_two(value: float) -> float:
    return float(2.0 ** math.ceil(math.log2(value)))
