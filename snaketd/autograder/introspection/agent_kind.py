"""A user's class as a Method: whether it controls or predicts, and which settings it takes."""

import contextlib
import io
from operator import attrgetter

import numpy as np

from snaketd.algorithms.common.method import (
    CONTROL,
    OPTIMAL_VALUES,
    POLICY_VALUES,
    PREDICTION,
    Method,
)
from snaketd.algorithms.td import Q_LEARNING, SARSA
from snaketd.autograder.introspection.binding import Binding
from snaketd.autograder.introspection.construction import (
    FALLBACKS,
    ClassConstruction,
    constructor_parameters,
)
from snaketd.autograder.introspection.env_spec import Premises
from snaketd.autograder.introspection.names import SETTING, TABLE
from snaketd.autograder.introspection.user_settings import is_a_size
from snaketd.autograder.introspection.user_tables import columns_in, table_names
from snaketd.errors import AgentError

CHOOSING = {"max", "argmax", "amax", "idxmax", "nanargmax", "argmin"}


def method_for(binding: Binding) -> Method:
    name, takes = binding.name, _settings_taken(binding)
    if _keeps_state_values(binding):
        own = [each for each in takes if each not in ("epsilon", "temperature")]
        options = ("gamma", *own, "policy", "max-steps")
        return Method(
            name, name, PREDICTION, SARSA, POLICY_VALUES, options, user_agent=binding.agent_class
        )
    if binding.sample is None:
        raise binding.lacks_sampling()
    options = ("gamma", *takes, "max-steps")
    return Method(
        name, name, CONTROL, Q_LEARNING, OPTIMAL_VALUES, options, user_agent=binding.agent_class
    )


def _settings_taken(binding: Binding) -> list[str]:
    parameters = constructor_parameters(binding.agent_class)
    words = {each.name for each in parameters} | {
        word for word in binding.words if word != "n" or _counts_steps(binding)
    }
    roles = {binding.names.role(SETTING, word) for word in words}
    roles |= {role for call in binding.stepping for role in call.roles}
    roles |= {"epsilon"} if "greediness" in roles else set()
    if "cfg" in roles or any(each.kind is each.VAR_KEYWORD for each in parameters):
        return list(FALLBACKS)
    return [role for role in FALLBACKS if role in roles or f"{role}_start" in roles]


def _counts_steps(binding: Binding) -> bool:
    return "n" in binding.called_by([binding.update]) and not is_a_size(binding, "n")


def _keeps_state_values(binding: Binding) -> bool:
    """The code nearly always shows it. Where it does not, an instance is made to see its table."""
    if "action" not in binding.update.roles:
        return True
    roles = {binding.names.role(TABLE, word) for word in binding.words}
    named_q = bool(roles & {"table", "first_table"})
    if named_q and binding.words & CHOOSING and binding.sample:
        return False
    trial = ClassConstruction(
        binding, Premises(48, 4, 12, np.ones((48, 4), bool), 0), {"gamma": 1.0}
    )
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            instance = trial.instance()
        columns = columns_in(attrgetter(table_names(binding, instance)[0])(instance))
    except AgentError, ValueError:  # the real run will say what is wrong
        columns = None
    return columns == 1 if columns else "state_values" in roles and not named_q
