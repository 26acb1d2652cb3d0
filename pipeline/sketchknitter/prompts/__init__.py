"""Parsing of free-text prompts into categories and counts."""
