"""Turning steps into the calls that a user's agent expects: one a step, or one an episode."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any

from snaketd.algorithms.common.agent import NO_ACTION, Transition
from snaketd.autograder.introspection.binding import Binding
from snaketd.autograder.introspection.calls import LISTS, MethodCall
from snaketd.autograder.introspection.names import STEP

Values = dict[str, Any]  # by role
Bind = Callable[[MethodCall], Callable[[Mapping[str, Any]], Any]]


def _record_type(binding: Binding) -> type[tuple[Any, ...]]:
    """A tuple whose parts can also be asked for by any usual name: step.r, or step["reward"]."""
    fields = binding.update.fields
    roles = {word: binding.names.role(STEP, word) for word in binding.words}
    places = {word: fields.index(role) for word, role in roles.items() if role and role in fields}

    def part(record: tuple[Any, ...], key: Any) -> Any:
        return tuple.__getitem__(record, places[key] if isinstance(key, str) else key)

    named = {word: property(itemgetter(place)) for word, place in places.items()}
    return type("step", (tuple,), {**named, "__getitem__": part}) if places else tuple


class StepFeeder:
    """`values` is shared with the calls that act. All episodes end in `end_state`, if any."""

    def __init__(self, binding: Binding, bind: Bind, values: Values, end_state: int | None) -> None:
        self.values, self.end_state = values, end_state
        self.steps = self.episodes = 0
        self._call, self._update = binding.update, bind(binding.update)
        self._whole = binding.update.takes_episodes
        self._at_start, self.at_end = [*map(bind, binding.at_start)], [*map(bind, binding.at_end)]
        self._no_action = None if binding.ends_with_none else 0
        self._done_covers_cuts = binding.done_covers_cuts
        self._record = _record_type(binding)
        self._gathered: list[Values] = []
        self._begun = False
        values |= {"episode_number": 1, "info": {}}

    def begin(self) -> None:
        if not self._begun:
            self._begun = True
            for hook in self._at_start:
                hook(self.values)

    def feed(self, step: Transition) -> None:
        self.begin()
        values, over = self.values, step.terminated or step.truncated
        values.update(zip(step._fields, step, strict=True))
        if step.next_action == NO_ACTION or step.terminated:
            values["next_action"] = self._no_action
        if step.terminated and self.end_state is not None:
            values["next_state"] = self.end_state
        if self._done_covers_cuts:
            values["terminated"] = over
        self.steps += 1
        if self._whole:
            self._gather(over)
        else:
            if self._call.fields:
                values["transition"] = self._packed(values)
            self._update(values)
        if over:
            for hook in self.at_end:
                hook(values)
            self.episodes += 1
            values["episode_number"], self._begun = self.episodes + 1, False

    def _packed(self, values: Values) -> tuple[Any, ...]:
        return self._record(values[role] for role in self._call.fields)

    def _gather(self, over: bool) -> None:
        self._gathered.append(dict(self.values))
        if over:
            steps, self._gathered = self._gathered, []
            lists = {name: [step[role] for step in steps] for name, role in LISTS.items()}
            self._update({**self.values, **lists, "episode": [*map(self._packed, steps)]})
