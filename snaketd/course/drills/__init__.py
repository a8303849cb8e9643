"""Drills: questions in which the student computes an update by hand."""
