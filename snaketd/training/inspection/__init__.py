"""Interactive inspection of agents and planners: stepping, snapshots and update explanations."""
