"""Reinforcement learning algorithms, one module per family. Start with `td.py`.

Each module has its update functions at the top, and at the bottom their default hyperparameters
and `METHODS`, which the registry discovers. Sections are those of Sutton and Barto, 2nd edition.

An update function has the signature `update(agent, memory, transition)`. It never steps the world
or selects the real action, so the training loop, a human player and the Python API can all call it.

State values are stored as a Q-table with one column. A prediction method therefore reuses the
update function of its control counterpart, with every action 0.
"""
