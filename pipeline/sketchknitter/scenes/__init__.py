"""Scenes: several things laid out on one page."""
