"""The phases of a run, which job.py calls in order."""
