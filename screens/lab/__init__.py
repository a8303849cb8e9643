"""The Lab, which reruns a multi-seed experiment whenever a parameter changes."""
