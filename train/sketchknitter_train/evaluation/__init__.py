"""Evaluation of generated and edited sketches against real drawings."""
