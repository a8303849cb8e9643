"""Saying what each part of a user's class was taken for."""

from collections.abc import Mapping

from snaketd.algorithms.config.options import COMMON_OPTIONS
from snaketd.autograder.adapters.rl_glue import GLUE_METHODS
from snaketd.autograder.introspection.construction import ClassConstruction


def understood(
    made: ClassConstruction,
    tables: list[str],
    predicts: bool,
    own: Mapping[str, float],
    end_state: int | None,
) -> list[str]:
    binding = made.user
    handed = ", ".join(shown(name, value) for name, value in made.taken.items())
    lines = [f"class {binding.name}, made with {handed or 'its own defaults'}", *made.notes]
    lines += [
        f"{name} is taken for its {role}, by how it is used"
        for name, role in binding.inferred.items()
    ]
    if binding.glued:
        lines.append(f"written for RL-Glue, so the calls below go to {', '.join(GLUE_METHODS[1:])}")
    if predicts:
        lines.append("keeps one value a state, so it follows the given policy")
    else:
        greedy = f"by {binding.predict.name}" if binding.predict else "on its table"
        lines.append(f"acts by {binding.sample}, and greedily {greedy}")
    lines += [f"learns by {binding.update}", f"keeps its values in {' and '.join(tables)}"]
    for when, hooks in (("before", binding.at_start), ("after", binding.at_end)):
        if hooks:
            lines.append(f"{when} each episode: {', '.join(map(str, hooks))}")
    if binding.passed_over:
        lines.append(f"never called, for unknown parameters: {', '.join(binding.passed_over)}")
    if end_state is not None:
        lines.append(f"takes no end flag, so episodes end in state {end_state}, whose value is 0")
    if binding.done_covers_cuts:
        lines.append("gathers steps, so its end flag is also set when an episode is cut")
    if own:
        settings = (f"{COMMON_OPTIONS[role].symbol} {value:g}" for role, value in own.items())
        lines.append(f"its own settings: {', '.join(settings)}")
    if own.get("gamma", gamma := made.given["gamma"]) != gamma and made.premises.world:
        lines.append(f"the true values are for γ {gamma:g}; --gamma gives both the same")
    return [*lines, *binding.notes]


def shown(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{name}={value:g}"
    return f"{name}={value}" if isinstance(value, int) and value < 10**7 else name
