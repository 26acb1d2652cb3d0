"""Templates: SVG line drawings of things that a model has not learned. This imports no torch."""

from sketchknitter.templates.files import is_mirrorable, list_template_names, load_templates

__all__ = ["is_mirrorable", "list_template_names", "load_templates"]
