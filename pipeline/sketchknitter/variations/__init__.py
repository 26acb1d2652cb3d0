"""Variations of a given sketch, and drawing from templates."""
