"""Exact solvers: policy evaluation, optimal values, and dynamic programming sweep by sweep."""
