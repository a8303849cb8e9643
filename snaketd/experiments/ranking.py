"""Ranking of conditions by failure rate and then by mean, with significance tests."""

import math
from typing import NamedTuple

from snaketd.experiments.statistics import Moments, is_difference_insignificant


class Score(NamedTuple):
    """One condition's result on a metric.

    `moments` excludes the `failure_count` runs that diverged or whose policy has the value -∞.
    """

    label: str
    moments: Moments
    failure_count: int = 0

    @property
    def run_count(self) -> int:
        return self.moments.sample_count + self.failure_count

    @property
    def failure_rate(self) -> float:
        return self.failure_count / self.run_count


def rank_scores(scores: list[Score], sign: int) -> list[Score]:
    """Return the scores that have runs, by lowest failure rate and then by best mean.

    `sign` is 1 if a higher mean is better, and -1 if a lower one is.
    """

    def get_sort_key(score: Score) -> tuple[float, float]:
        mean = sign * score.moments.mean
        return score.failure_rate, math.inf if math.isnan(mean) else -mean

    return sorted((score for score in scores if score.run_count), key=get_sort_key)


def has_significantly_lower_failure_rate(leader: Score, other: Score) -> bool:
    """Return whether `leader` fails less often than `other`, by a 95% two-proportion z-test."""
    failure_count = leader.failure_count + other.failure_count
    pooled_rate = failure_count / (leader.run_count + other.run_count)
    variance = pooled_rate * (1 - pooled_rate)
    stderr = math.sqrt(variance * (1 / leader.run_count + 1 / other.run_count))
    return other.failure_rate - leader.failure_rate > 1.96 * stderr


def is_significantly_better(leader: Score, other: Score, sign: int) -> bool:
    """Return whether `leader` has a significantly (95%) better failure rate or mean.

    `leader` must rank above `other`. `sign` is 1 if a higher mean is better, and otherwise -1.
    """
    has_better_mean = sign * (leader.moments.mean - other.moments.mean) > 0
    return has_significantly_lower_failure_rate(leader, other) or (
        has_better_mean and not is_difference_insignificant(leader.moments, other.moments)
    )


def format_ranking(scores: list[Score], sign: int) -> str:
    """Return a clause that names the best of `scores`, or those that are tied for best.

    Return "" if fewer than two scores have runs, and "every run failed" if no run succeeded.
    """
    ranked_scores = rank_scores(scores, sign)
    if len(ranked_scores) < 2:
        return ""
    leader, *other_scores = ranked_scores
    if not leader.moments.sample_count:
        return "every run failed"
    if tied_labels := [
        other.label for other in other_scores if not is_significantly_better(leader, other, sign)
    ]:
        return f"{leader.label} and {', '.join(tied_labels)} do not differ significantly"
    if has_significantly_lower_failure_rate(leader, other_scores[0]):
        return (
            f"{leader.label} is best: it fails in {leader.failure_rate:.0%} of runs, "
            f"against {other_scores[0].failure_rate:.0%}"
        )
    return f"{leader.label} is best (significant at 95%)"
