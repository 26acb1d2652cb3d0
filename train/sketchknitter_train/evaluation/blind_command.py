"""The commands that write blind sheets and score their labels."""

import secrets
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from sketchknitter import Sketch
from sketchknitter.categories import normalize_category
from sketchknitter.cli.options import Model
from sketchknitter.formats.png import load_cairosvg
from sketchknitter_train.data.load import Drawings, read_by_category
from sketchknitter_train.evaluation import blind
from sketchknitter_train.evaluation.categories import parse_categories
from sketchknitter_train.evaluation.reference import Reference
from sketchknitter_train.evaluation.report import format_estimate, format_table, require_empty_directory
from sketchknitter_train.evaluation.samplers import SamplerOption, list_models, select_samplers

_MAX_PER_CATEGORY = 20_000  # drawings read


def draw_sheets(
    output: Annotated[Path, Argument(help="A new directory, for the sheets and their key.")],
    data: Annotated[Path | None, Option(help="Real drawings, of which the held-out ones are a source.")] = None,
    model: Model = None,
    sampler: SamplerOption = None,
    samples: Annotated[list[Path] | None, Option(help="A file or directory of sketches. Repeatable.")] = None,
    categories: Annotated[str, Option(help="Comma-separated names, or 'creatures'.")] = "creatures",
    count: Annotated[int, Option(min=1, help="Sketches of each category from each source.")] = 3,
    validation: Annotated[bool, Option("--validation", help="Use the validation split, for tuning.")] = False,
    seed: Annotated[int | None, Option(min=0, help="[default: random, so that the order cannot be learned]")] = None,
) -> None:
    """Write numbered sheets with equally many uncurated sketches from each source, shuffled, and their key."""
    require_empty_directory(output)
    names = parse_categories(categories)
    if names is None:
        raise ValueError(f"--categories must be comma-separated names or 'creatures', got {categories!r}")
    load_cairosvg()
    names = list({normalize_category(name): name for name in names}.values())  # deduplicated
    seed = secrets.randbits(32) if seed is None else seed
    samplers = select_samplers(sampler, model, samples)

    file_sources = {}
    if data:
        models = list_models(sampler, model)
        reference = Reference.read(data, names, _MAX_PER_CATEGORY, validation, _MAX_PER_CATEGORY, models)
        file_sources["Real drawings"] = reference.test
    file_sources |= {str(path): read_by_category(path, names, _MAX_PER_CATEGORY) for path in samples or []}
    if duplicates := file_sources.keys() & samplers.keys():
        raise ValueError(f"duplicate source name {min(duplicates)!r}: rename the --samples file")
    rng = np.random.default_rng(seed)
    sources = {name: _sample_per_category(name, groups, count, rng) for name, groups in file_sources.items()}
    requested = [name for name in names for _ in range(count)]
    sources |= {name: source.generate_sketches(requested, seed).sketches for name, source in samplers.items()}
    blind.write_sheets(sources, requested, output, seed)
    print(f"{len(sources) * len(requested):,} cells written to {output}. Label the sheets before you open the key.")


def print_kept_fractions(
    directory: Annotated[Path, Argument(help="The directory that `draw` wrote.")],
    kept: Annotated[list[str], Argument(help="The numbers worth keeping, from every sheet, with spaces or commas.")],
) -> None:
    """Print the fraction of each source's sketches that were worth keeping, with its standard error."""
    tokens = " ".join(kept).replace(",", " ").split()
    if invalid := [token for token in tokens if not token.isdecimal()]:
        raise ValueError(f"kept must contain only cell numbers, got {invalid[0]!r}")
    key, numbers = blind.read_key(directory), set(map(int, tokens))
    rows = [
        [source, f"{len(numbers.intersection(key[source]))} of {len(key[source])}", format_estimate(fraction)]
        for source, fraction in blind.estimate_kept_fractions(key, numbers).items()
    ]
    print(format_table(["Source", "Worth keeping", "Share"], rows), end="")


def print_score_summary(
    directory: Annotated[Path, Argument(help="The directory that `draw` wrote.")],
    scores: Annotated[Path, Argument(help="A text file with a score from 1 to 5 for every cell, as in 1=3 2=2.5.")],
) -> None:
    """Print each source's mean score, and the fractions that are acceptable and good, with standard errors."""
    summary = blind.summarize_scores(blind.read_key(directory), blind.read_scores(scores))
    rows = [[source, *map(format_estimate, estimates)] for source, estimates in summary.items()]
    print(format_table(["Source", "Mean score", "Acceptable", "Good"], rows), end="")


def _sample_per_category(source: str, groups: Drawings, count: int, rng: np.random.Generator) -> list[Sketch]:
    """Return `count` random sketches of each category, so that each seed selects different ones."""
    sketches = []
    for name, group in groups.items():
        if len(group) < count:
            raise ValueError(f"{source}: {len(group)} sketches of {name!r} are fewer than --count {count}")
        sketches += [group[index] for index in rng.permutation(len(group))[:count]]
    return sketches
