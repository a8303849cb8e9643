"""Tests of the textbook figures that are maps of values and policies."""

import json

import pytest

from snaketd.cli.main import main
from snaketd.experiments.map_presets import MAP_PRESETS


@pytest.mark.parametrize("name", MAP_PRESETS)
def test_map_presets_match_reference_values(name, capsys):
    main(["reproduce", name, "--runs", "200", "--json"])
    parts = json.loads(capsys.readouterr().out)["parts"]
    agreement_flags = [check["agrees"] for part in parts for check in part["expected"]]
    assert len(agreement_flags) >= 5 and all(agreement_flags)
    main(["reproduce"])
    assert MAP_PRESETS[name].title in capsys.readouterr().out


def test_corners_greedy_policy_is_optimal_from_third_sweep():
    preset = MAP_PRESETS["corners"]
    _, second_panel, *later_panels = preset.generate_panels(preset.world, 0, 0)
    assert second_panel.action_mask[3].all()  # in the top right corner, all actions still tie
    for panel in later_panels:
        actions = panel.action_mask[3].nonzero()[0]
        assert {preset.world.action_names[action] for action in actions} == {"left", "down"}
