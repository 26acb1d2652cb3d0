"""Sketch editing. `run` applies the stages in order, and each task is a subclass of `Edit` in its own module."""
