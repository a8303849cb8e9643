"""Which role each parameter of a user's method has: by its name, or else by its place."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, NamedTuple

from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.names import SETTING, STEP, Names, settle
from snaketd.errors import AgentError

USUAL_ORDER = ("state", "action", "reward", "next_state", "terminated")
STEP_ROLES = (*USUAL_ORDER, "next_action", "truncated", "info")
LISTS = {"episode_states": "state", "episode_actions": "action", "episode_rewards": "reward"}
SWITCHES = ("exploring", "not_exploring")
# Settings that a method may ask for at each call, and not of the constructor.
PER_CALL = ("alpha", "gamma", "epsilon", "temperature", "lambda", "n", "env", "n_actions", "rng")
ANY_TIME = (*PER_CALL, "episode_number", "episodes")
ACTING = ("state", "legal_actions", "action_mask", *SWITCHES, *ANY_TIME)


class Slot(NamedTuple):
    name: str
    role: str
    by_keyword: bool = False
    optional: bool = False  # a setting with a default, which stands unless the user gives one
    by_place: bool = False  # its name did not tell its role


@dataclass(frozen=True)
class MethodCall:
    name: str
    slots: tuple[Slot, ...]
    fields: tuple[str, ...] = ()  # the roles within a transition, or within an episode's steps

    @property
    def roles(self) -> set[str]:
        return {LISTS.get(each.role, each.role) for each in self.slots} | set(self.fields)

    @property
    def takes_episodes(self) -> bool:
        return any(each.role in ("episode", *LISTS) for each in self.slots)

    def parameter(self, role: str) -> str:
        return next((each.name for each in self.slots if each.role == role), "")

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(self._shown, self.slots))})"

    def _shown(self, slot: Slot) -> str:
        if slot.role in ("episode", "transition"):
            return (
                f"{slot.name}: {'a list of ' * (slot.role == 'episode')}({', '.join(self.fields)})"
            )
        if slot.name == slot.role:
            return slot.name
        return f"{slot.name}: {slot.role}{' by its place' * slot.by_place}"

    def bound_to(self, instance: Any, given: set[str]) -> Callable[[Mapping[str, Any]], Any]:
        """A function from the roles' values to the method's result."""
        method, slots = getattr(instance, self.name), self.slots
        placed = [each.role for each in slots if not each.by_keyword]
        named = [
            each for each in slots if each.by_keyword and (each.role in given or not each.optional)
        ]
        if not named:
            return lambda values: method(*[values[role] for role in placed])
        return lambda values: method(
            *[values[role] for role in placed], **{each.name: values[each.role] for each in named}
        )


def parameters_of(owner: type[Any], name: str) -> list[Parameter]:
    """Without self."""
    parameters = list(inspect.signature(getattr(owner, name)).parameters.values())
    unbound = inspect.isfunction(inspect.getattr_static(owner, name))
    has_self = unbound and parameters and parameters[0].kind is not Parameter.VAR_POSITIONAL
    return parameters[1:] if has_self else parameters


def is_needed(parameter: Parameter) -> bool:
    return parameter.default is parameter.empty and not _is_starred(parameter)


def _is_starred(parameter: Parameter) -> bool:
    return parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class MethodReader:
    """Reads one method as one that acts, one that learns, or a hook. Raises AgentError."""

    def __init__(self, owner: type[Any], name: str, names: Names) -> None:
        self.name, self.names = name, names
        self.declared = parameters_of(owner, name)
        self.parameters = [each for each in self.declared if not _is_starred(each)]
        self.code = usage.reached_by(owner, [name])
        self.roles = {each.name: self._role(each) for each in self.parameters}
        self.by_place: set[str] = set()

    def _role(self, parameter: Parameter) -> str:
        role = self.names.role(STEP, parameter.name)
        if role in SWITCHES and type(parameter.default) in (int, float):
            role = None
        setting = self.names.role(SETTING, parameter.name)
        return role or (setting if setting in ANY_TIME else None) or ""

    def _unknown(self) -> list[Parameter]:
        return [each for each in self.parameters if is_needed(each) and not self.roles[each.name]]

    def _keep(self, allowed: tuple[str, ...]) -> None:
        swaps = {"episode": "episode_number", "episode_actions": "legal_actions"}
        for name, role in self.roles.items():
            meant = role if role in allowed else swaps.get(role)
            self.roles[name] = meant if meant and meant in allowed else ""

    def _has(self, kind: Any) -> bool:
        return any(each.kind is kind for each in self.declared)

    def acting(self) -> MethodCall:
        self._keep(ACTING)
        if "state" not in self.roles.values():
            free = [each.name for each in self._unknown()]
            if not self.parameters and self._has(Parameter.VAR_POSITIONAL):
                return MethodCall(self.name, (Slot("state", "state"),))
            if not free:
                raise AgentError(f"{self.name} takes no state")
            self.roles[free[0]] = "state"
        return self._call(hint="state")

    def hook(self) -> MethodCall:
        self._keep(ANY_TIME)
        return self._call(hint="episode_number")

    def learning(self) -> MethodCall:
        if not self._unknown() and not set(self.roles.values()) & {*STEP_ROLES, *LISTS}:
            if {"episode", "transition"} & set(self.roles.values()):
                return self._packed()
            if self._has(Parameter.VAR_POSITIONAL) or self._has(Parameter.VAR_KEYWORD):
                return self._starred()
        if set(self.roles.values()) & set(LISTS) and "state" not in self.roles.values():
            self._keep((*LISTS, "terminated", "truncated", *ANY_TIME))
            return self._call(hint="episode_states")
        if len(self._unknown()) == 1 and not set(self.roles.values()) & set(STEP_ROLES):
            name = self._unknown()[0].name
            fields = {
                self.names.role(STEP, use[1:])
                for use in usage.uses_of(name, self.code)
                if use[0] == "."
            }
            if "reward" not in fields:
                raise self._puzzled(self._unknown(), "episode or transition")
            self.roles[name] = "transition"
            return self._packed()
        self._shift()
        self._keep((*STEP_ROLES, *ANY_TIME))
        self._by_place()
        call = self._call(hint="")
        if missing := [role for role in ("state", "reward") if role not in call.roles]:
            raise AgentError(f"{self.name} takes no {' and no '.join(missing)}")
        return self._with_starred(call)

    def _shift(self) -> None:
        self.roles = dict(
            zip(self.roles, shifted(list(self.roles), list(self.roles.values())), strict=True)
        )

    def _by_place(self) -> None:
        """Unknown names take their places in the usual order, unless anything speaks against it."""
        stepwise = [
            each
            for each in self.parameters
            if self.roles[each.name] in USUAL_ORDER or each in self._unknown()
        ]
        if not self._unknown() or len(stepwise) not in (4, 5):
            return
        places = dict(zip((each.name for each in stepwise), USUAL_ORDER, strict=False))
        if any(self.roles[name] not in ("", role) for name, role in places.items()):
            return
        for name in [each.name for each in self._unknown()]:
            uses = usage.uses_of(name, self.code) & {"flag", "index"}
            against = {"index"} if places[name] == "terminated" else {"flag"}
            if uses != against and not (places[name] == "reward" and "index" in uses):
                self.roles[name] = places[name]
                self.by_place.add(name)

    def _unpacked(self) -> tuple[str, ...]:
        """The roles in the `state, action, reward = ...` of its code, if it has one."""
        found = [(parts, self._roles_of(parts)) for parts in usage.unpackings(self.code)]
        rewarded = [(parts, roles) for parts, roles in found if "reward" in roles]
        # As in `for s, a, _ in episode`, where the rewards are read somewhere else.
        unrewarded = [
            (parts, roles)
            for parts, roles in found
            if len(roles) > 2
            and roles[0] == "state"
            and roles[1] in ("", "action")
            and not roles[2]
        ]
        for parts, roles in rewarded or unrewarded:
            usual = USUAL_ORDER if len(roles) > 2 else ("state", "reward")
            fits = all(role in ("", each) for role, each in zip(roles, usual, strict=False))
            if fits and len(roles) <= len(usual):
                return usual[: len(roles)]
            for part, role in zip(parts, roles, strict=True):
                if role not in STEP_ROLES and not part.startswith("_"):
                    raise AgentError(
                        f"cannot tell what {self.name} unpacks as '{part}'; {settle('ROLE', part)}"
                    )
            return tuple(role or "info" for role in roles)
        return ()

    def _roles_of(self, parts: list[str]) -> list[str]:
        roles = shifted(parts, [self.names.role(STEP, part) or "" for part in parts])
        return [LISTS.get(role, role) for role in roles]

    def _packed(self) -> MethodCall:
        whole = "episode" in self.roles.values()
        # Its own self.nA is no next action, though a step's `na` would be.
        words = usage.words_in(self.code) - usage.only_of_self(self.code)
        read = {self.names.role(STEP, word) for word in words}
        more = [role for role in STEP_ROLES[3:-1] if role in read]
        usual = USUAL_ORDER[:3] if whole else USUAL_ORDER
        fields = self._unpacked() or (*usual, *(role for role in more if role not in usual))
        return MethodCall(self.name, self._call(hint="").slots, fields)

    def _starred(self) -> MethodCall:
        if not self._has(Parameter.VAR_POSITIONAL):
            return self._with_starred(MethodCall(self.name, ()))
        slots = tuple(Slot(role, role) for role in self._unpacked() or USUAL_ORDER)
        return self._with_starred(MethodCall(self.name, slots))

    def _with_starred(self, call: MethodCall) -> MethodCall:
        if not self._has(Parameter.VAR_KEYWORD):
            return call
        words = sorted(word for word in usage.words_in(self.code) if len(word) > 1)
        spelt = {self.names.role(STEP, word): word for word in words}
        offered = ("next_action", "truncated") if call.slots else STEP_ROLES[:-1]
        extra = [
            Slot(role if role in words else spelt.get(role, role), role, by_keyword=True)
            for role in offered
            if role not in call.roles
        ]
        return MethodCall(self.name, (*call.slots, *extra))

    def _call(self, hint: str) -> MethodCall:
        if unknown := self._unknown():
            raise self._puzzled(unknown, hint)
        slots: list[Slot] = []
        by_keyword = False  # once one is passed over, the rest must be named
        for each in self.parameters:
            role = self.roles[each.name]
            if role and (twin := next((slot for slot in slots if slot.role == role), None)):
                raise AgentError(
                    f"in {self.name}, both '{twin.name}' and '{each.name}' look like {role}; "
                    + settle("ROLE", each.name)
                )
            # With no ε as its default, it is the training loop that makes the agent explore.
            greedy = role == "epsilon" and each.default in (0, None)
            optional = role in ANY_TIME and not is_needed(each) and not greedy
            by_keyword |= not role or optional or each.kind is each.KEYWORD_ONLY
            if role:
                slots.append(
                    Slot(each.name, role, by_keyword, optional, each.name in self.by_place)
                )
        return MethodCall(self.name, tuple(slots))

    def _puzzled(self, unknown: list[Parameter], hint: str) -> AgentError:
        free = [role for role in STEP_ROLES[:-1] if role not in self.roles.values()]
        listed = " and ".join(f"'{each.name}'" for each in unknown)
        roles = "" if hint else f", where ROLE is one of {', '.join(free)}"
        if " or " in hint:
            hint, roles = "ROLE", f", where ROLE is {hint}"
        return AgentError(
            f"cannot tell what {self.name} means by {listed}; "
            f"{settle(hint or 'ROLE', unknown[0].name)}{roles}"
        )


def shifted(names: list[str], roles: list[str]) -> list[str]:
    """Beside prev_state, `state` is the next one; and beside s2, `s1` is the first."""
    roles = list(roles)
    for now in ("state", "action"):
        before, after = f"previous_{now}", f"next_{now}"
        if before in roles:
            roles = [{before: now, now: after}.get(role, role) for role in roles]
        twins = sorted(name for name, role in zip(names, roles, strict=True) if role == after)
        numbered = len(twins) == 2 and len({re.sub(r"\d", "", name) for name in twins}) == 1
        counts_from_one = now == "action" and len(twins) == 1 and "next_state" in roles
        if now not in roles and (numbered or (counts_from_one and twins[0].endswith("1"))):
            roles[names.index(twins[0])] = now
    return roles
