"""Facts: functions that lesson files call by name to get a number, text or chart.

Each takes the `StepState` of the current lesson step. "The lesson's policy" is `step_state.policy`,
which is optimal by default. `load_facts` imports every module in this package, which registers its
facts. See docs/course.md.
"""
