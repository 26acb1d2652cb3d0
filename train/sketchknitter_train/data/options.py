"""The command-line options that select drawings."""

from pathlib import Path
from typing import Annotated

from typer import Option

Data = Annotated[Path | None, Option(help="A sketch file or directory. Without it, Quick, Draw! is downloaded.")]
Categories = Annotated[str | None, Option(help="Names separated by commas, or 'all'.")]
PerCategory = Annotated[int, Option(min=2, help="The maximum number of drawings to read for each category.")]


def parse_category_names(categories: str | None) -> list[str] | None:
    """Return the names in the comma-separated `categories`, or None if it is None or 'all'."""
    if categories is None or categories == "all":
        return None
    names = [name.strip() for name in categories.split(",") if name.strip()]
    if not names:
        raise ValueError(f"--categories must name at least one category, got {categories!r}")
    return names
