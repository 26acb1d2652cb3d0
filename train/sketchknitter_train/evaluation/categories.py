"""The `--categories` option of the evaluation commands."""

from sketchknitter_train.data.categories import CREATURES
from sketchknitter_train.data.options import parse_category_names


def parse_categories(text: str | None) -> list[str] | None:
    """Return the category names in `text`, or `None` if `text` is `None` or 'all'."""
    return list(CREATURES) if text == "creatures" else parse_category_names(text)
