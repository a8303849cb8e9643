"""Exact binomial tests, so that chance alone all but never fails a right agent."""

import math

RISK = 5e-8  # of each one-sided test; docs/checking.md adds them up


def at_most(count: int, draws: int, chance: float) -> float:
    """P(X ≤ count) for X ~ Binomial(draws, chance)."""
    if chance <= 0 or count >= draws:
        return 1.0
    if chance >= 1:
        return 0.0
    hit, miss, ways = math.log(chance), math.log1p(-chance), math.lgamma(draws + 1)
    return math.fsum(
        math.exp(
            ways - math.lgamma(k + 1) - math.lgamma(draws - k + 1) + k * hit + (draws - k) * miss
        )
        for k in range(count + 1)
    )


def too_few(count: int, draws: int, chance: float) -> bool:
    """`chance` may be the mean of chances that vary: the true tail is then thinner."""
    return count <= draws * chance - 1 and at_most(count, draws, chance) < RISK


def too_many(count: int, draws: int, chance: float) -> bool:
    return too_few(draws - count, draws, 1 - chance)


def plausible(count: int, draws: int, chance: float) -> bool:
    return not too_few(count, draws, chance) and not too_many(count, draws, chance)
