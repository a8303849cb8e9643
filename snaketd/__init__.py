"""Tabular Monte Carlo and TD learning, with exact values to check the estimates against.

See docs/api.md for the API. Settings are keywords named like the command-line flags: `alpha=0.1`,
`lambda_=0.9`, `max_steps=200`. The imports are lazy, so that a program loads only what it uses.
"""

lazy from snaketd.api.autograder import check, grade
lazy from snaketd.api.experiments import compare, reproduce, spread, sweep
lazy from snaketd.api.results import Comparison, Reproduction, SpreadResult, SweepResult
lazy from snaketd.api.training import Interim, resume, solve, train
lazy from snaketd.api.worlds import from_arrays, from_table, load_world, make_agent, make_env
lazy from snaketd.autograder.checks.verdict import Verdict
lazy from snaketd.errors import InputError
lazy from snaketd.solvers.optimal import Solution
lazy from snaketd.training.run import Result
lazy from snaketd.worlds.world import World

__all__ = [
    "Comparison",
    "InputError",
    "Interim",
    "Reproduction",
    "Result",
    "Solution",
    "SpreadResult",
    "SweepResult",
    "Verdict",
    "World",
    "check",
    "compare",
    "from_arrays",
    "from_table",
    "grade",
    "load_world",
    "make_agent",
    "make_env",
    "reproduce",
    "resume",
    "solve",
    "spread",
    "sweep",
    "train",
]
