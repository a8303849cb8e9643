"""What an agent means by epsilon_decay, and the number that is a schedule in its terms."""

import ast
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from snaketd.algorithms.common.schedules import Schedule
from snaketd.autograder.adapters.user_code import UserCode
from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.binding import Binding
from snaketd.autograder.introspection.names import SETTING, settle

MEANINGS = {
    "time": "a time constant",  # end + (start - end) * exp(-t / decay)
    "rate": "a rate",  # the same, with exp(-t * decay)
    "factor": "a factor",  # ε *= decay
    "step": "a step",  # ε -= decay
}


class DecayUse(NamedTuple):
    meaning: str  # empty if its code does not show it
    per_episode: bool = False
    when_acting: bool = False  # ε is worked out afresh for each action, by the agent's own count


def decay_use(binding: Binding) -> DecayUse:
    hooks = [each.name for each in (*binding.at_start, *binding.at_end)]
    if binding.update.takes_episodes:
        hooks.append(binding.update.name)
    between = usage.reached_by(binding.agent_class, hooks)
    acting = binding.code_of(binding.sample)
    flag = binding.update.parameter("terminated")
    uses = [
        DecayUse(
            meaning, function in between or _under_flag(function, flag, binding), function in acting
        )
        for function in binding.code
        for meaning in meanings_in(usage.tree_of(function), binding)
    ]
    first = uses[0] if uses else DecayUse("")
    if chosen := binding.names.chosen.get("decay_is"):
        return first._replace(meaning=chosen)
    return first if len({each.meaning for each in uses}) < 2 else first._replace(meaning="?")


def decay_left_to_the_loop(binding: Binding) -> str:
    """The meaning of a decay that only the class's own training loop applies, if it has one."""
    unreached = [
        each for each in usage.get_functions(binding.agent_class) if each not in binding.code
    ]
    meanings = {
        meaning for each in unreached for meaning in meanings_in(usage.tree_of(each), binding)
    }
    applies = meanings in ({"factor"}, {"step"}) and not decay_use(binding).meaning
    return meanings.pop() if applies else ""


def lowered(own: Mapping[str, float], meaning: str) -> float:
    epsilon, decay = own["epsilon"], own["epsilon_decay"]
    return max(
        own.get("epsilon_end", 0), epsilon * decay if meaning == "factor" else epsilon - decay
    )


def _under_flag(function: object, flag: str, binding: Binding) -> bool:
    """Whether the update lowers ε, or calls this function, only `if done`."""
    code = binding.code_of(binding.update)
    for node in usage.nodes_in(code):
        if isinstance(node, ast.If) and flag in map(usage.name_in, ast.walk(node.test)):
            inside = {usage.name_in(each) for each in ast.walk(node)}
            if getattr(function, "__name__", "") in inside or any(meanings_in(node, binding)):
                return bool(flag)
    return False


def meanings_in(node: ast.AST, user: UserCode, within: str = "") -> Iterator[str]:
    def is_decay(part: ast.AST) -> bool:
        part = part.operand if isinstance(part, ast.UnaryOp) else part
        return user.names.role(SETTING, usage.name_in(part)) == "epsilon_decay"

    match node:
        case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
            if is_decay(left) or is_decay(right):
                yield _meaning(operator, left, is_decay(right), within)
            within = within or ("difference" if isinstance(operator, ast.Sub) else "")
            within = "exp" if isinstance(operator, ast.Div) and not is_decay(right) else within
        case ast.Call(function) if usage.name_in(function) == "exp":
            within = "exp"
    for child in ast.iter_child_nodes(node):
        yield from meanings_in(child, user, within)


def _meaning(operator: ast.operator, left: ast.expr, on_the_right: bool, within: str) -> str:
    match operator:
        case ast.Div() if on_the_right:
            return "time"
        case ast.Sub() if on_the_right:
            return "rate" if isinstance(left, ast.Constant) else "step"
        case ast.Mult():
            return {"exp": "rate", "difference": "step"}.get(within, "factor")
        case ast.Pow() if not on_the_right:
            return "factor"
    return "?"


def usual_schedule(use: DecayUse) -> Schedule:
    """For an agent that must be given one, when the user gives none."""
    return Schedule(1.0, 0.01, 100.0 if use.per_episode else 1000.0, use.per_episode)


def decay_for(user: UserCode, use: DecayUse, schedule: Schedule, own: object = None) -> float:
    """`own` is the agent's default, whose size tells a time constant from a factor."""
    meaning = use.meaning or _meaning_by_size(own)
    if meaning == "?":
        raise user.error(
            f"cannot tell if its ε decay is a {' or '.join(MEANINGS)}; "
            + settle("decay_is", "factor")
        )
    if schedule.decays_per_episode and use.when_acting and not use.per_episode:
        raise user.error("it lowers ε with each action, so give epsilon in steps, without ep")
    span = schedule.time_constant
    if meaning == "time":
        if not schedule.is_constant:
            return int(span) if span.is_integer() else span
        has_end = "epsilon_end" in {user.names.role(SETTING, word) for word in user.words}
        return 1000 if has_end else 10**15  # between equal ends, any time will do
    numbers = {"rate": 1, "step": schedule.start - schedule.end}
    return math.exp(-1 / span) if meaning == "factor" else numbers[meaning] / span


def _meaning_by_size(own: object) -> str:
    if not isinstance(own, int | float) or own > 1:
        return "time"
    return "factor" if own >= 0.5 else "?"
