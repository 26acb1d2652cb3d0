"""Model cards."""

import json
import math
import os
import re
import statistics
import warnings
from pathlib import Path
from typing import Any

import torch
from diffusers import DiffusionPipeline
from huggingface_hub import ModelCard, ModelCardData, RepoCard
from huggingface_hub.utils import validate_repo_id

from sketchknitter.formats import write_sketches
from sketchknitter.hub.card_updates import add_checksum, is_replaceable, merge_cards
from sketchknitter.utils.atomic import stage_files

# A wheel carries the templates inside the package.
_WHEEL_DIRECTORY = Path(__file__).parents[1] / "hub_cards"
TEMPLATE_DIRECTORY = _WHEEL_DIRECTORY if _WHEEL_DIRECTORY.is_dir() else Path(__file__).parents[3] / "hub_cards"
CARD_FILENAME, SAMPLES_FILENAME = "README.md", "samples.png"
CARD_OPTIONS = ("training", "evaluation", "license")  # the keyword parameters of `save_card`
_TAGS = ["sketchknitter", "sketch", "vector-graphics"]
_METRICS = {"share": "Share", "fd": "FD", "precision": "Precision", "recall": "Recall", "near_copies": "Near-copies"}
_MAX_CATEGORIES, _MIN_ROWS, _COLUMNS = 6, 4, 8  # of the sample grid


def save_card(
    pipe: DiffusionPipeline,
    directory: Path,
    repo_id: str | None = None,
    *,
    training: str | os.PathLike[str] | None = None,
    evaluation: str | os.PathLike[str] | None = None,
    license: str | None = None,
) -> None:
    """Write the card of the model in `directory`. Its examples load `repo_id`, or else `directory`.

    A card that a user wrote or edited is left unchanged, with a warning. An unedited one keeps its metadata.
    """
    if repo_id:
        validate_repo_id(repo_id)
    existing = _load_replaceable_card(directory / CARD_FILENAME)
    if existing is None:
        warnings.warn(f"{directory / CARD_FILENAME} is kept, because it was written or edited by hand", stacklevel=1)
        return
    training_path, evaluation_path = (Path(file) if file else None for file in (training, evaluation))
    with stage_files(directory) as staging:
        write_card(pipe, staging, repo_id or directory.as_posix(), training_path, evaluation_path, license)
        merge_cards(existing, RepoCard.load(staging / CARD_FILENAME), ["license"]).save(staging / CARD_FILENAME)


def _load_replaceable_card(path: Path) -> RepoCard | None:
    """Return the card at `path`, an empty one if there is no file, or `None` if it holds a user's text."""
    content = path.read_bytes() if path.exists() else b"---\n{}\n---\n"
    try:
        card = RepoCard(content.decode("utf-8-sig"))
    except Exception:  # invalid UTF-8 or YAML, which a generated card never has
        return None
    return card if is_replaceable(card) else None


def write_card(
    pipe: DiffusionPipeline,
    directory: Path,
    name: str,
    training: Path | None = None,
    evaluation: Path | None = None,
    license: str | None = None,
) -> None:
    """Write `README.md` and `samples.png`. `training` is a `training.json`, and `evaluation` a `results.json`."""
    run, results = (json.loads(path.read_text("utf-8-sig") if path else "{}") for path in (training, evaluation))
    trained = [category for category in run.get("categories", ()) if category in pipe.categories] or pipe.categories
    prompts = trained[:: math.ceil(len(trained) / _MAX_CATEGORIES)] if trained else [None]
    rows_per_prompt = max(1, _MIN_ROWS // len(prompts))
    output = pipe(prompts, _COLUMNS * rows_per_prompt, generator=torch.Generator().manual_seed(0))
    example = "cat" if "cat" in trained else prompts[0]
    settings = {key: value for key, value in run.items() if not isinstance(value, dict | list)}
    try:
        scores = _format_scores(results) if evaluation else []
    except (LookupError, TypeError):
        raise ValueError(f"{evaluation} is not the results.json of a generation evaluation") from None
    card = ModelCard.from_template(
        ModelCardData(library_name="diffusers", license=license, tags=_TAGS, instance_prompt=example),
        template_path=str(TEMPLATE_DIRECTORY / "model.md"),
        source=name and _to_python_literal(name),
        title=escape_markdown(name or "SketchKnitter"),
        example=_to_python_literal(example),
        categories=[escape_markdown(category) for category in pipe.categories],
        parameters=f"{pipe.unet.num_parameters() / 1e6:.1f} million",
        editing=pipe.unet.config.editing,
        steps=round(statistics.mean(output.steps)),
        settings={escape_markdown(key): escape_markdown(value) for key, value in settings.items()},
        notes=[escape_markdown(note) for note in run.get("notes", ())],
        metrics=list(_METRICS.values()),
        scores=scores,
        scored=results
        and f"{results['counts']['all']:,} sketches of {len(results['settings']['categories'])} categories",
    )
    write_sketches(output.sketches, directory / SAMPLES_FILENAME, columns=_COLUMNS, smooth=True)
    add_checksum(card)
    card.save(directory / CARD_FILENAME)


def _to_python_literal(text: str | None) -> str:
    """Return Python source for `text`, without backticks, which could end a Markdown code block."""
    return "None" if text is None else json.dumps(text, ensure_ascii=False).replace("`", r"\x60")


def _format_scores(results: dict[str, Any]) -> list[list[str]]:
    """Return a table row for each evaluated method: its name, then each of `_METRICS`."""
    rows = [(escape_markdown(row["name"]), map(row["groups"]["all"].get, _METRICS)) for row in results["results"]]
    return [[name, *(f"{cell['value']:.3f}" if cell else "" for cell in cells)] for name, cells in rows]


def escape_markdown(value: Any) -> str:
    """Return `value` on one line, escaped so that Markdown renders it literally."""
    return re.sub(r"[\\`*_\[\]<>&|#~$!:@]", lambda match: f"&#{ord(match[0])};", " ".join(str(value).split()))
