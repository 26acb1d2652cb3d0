"""Evaluation reports: results.md, results.json and PNG sheets."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from sketchknitter import Sketch
from sketchknitter.utils.atomic import stage_files
from sketchknitter_train.evaluation.metrics import Estimate, Metrics, estimate_mean
from sketchknitter_train.evaluation.recognizability import HeadErrors

type Sheets = Sequence[tuple[str, bytes]]  # (title, PNG data)

_MIN_RELIABLE_COUNT = 1000
_TITLES = {
    "top1": "Top-1",
    "top5": "Top-5",
    "top10": "Top-10",
    "share": "Share",
    "on_topic": "On topic",
    "fd": "FD",
    "precision": "Precision",
    "recall": "Recall",
    "inception_fid": "Inception FID",
    "inception_precision": "Inception precision",
    "inception_recall": "Inception recall",
    "geometry_score": "Geometry Score",
    "spread": "Spread",
    "near_copies": "Near-copies",
    "distance": "Distance",
    "ink": "Ink",
    "strokes": "Strokes",
    "surprise": "Surprise",
    "surprise_share": "Surprise ÷ real",
}


class EditingRow(NamedTuple):
    drawing_count: int
    metrics: Metrics


@dataclass
class GenerationRow:
    """One set of sketches and its metrics. `steps` and `milliseconds` are per sketch, and `None` for sample files."""

    name: str
    sketches: list[Sketch]
    steps: float | None = None
    milliseconds: float | None = None
    is_conditional: bool = True  # False for a model without categories
    groups: dict[str, Metrics] = field(default_factory=dict)  # by category group
    weakest: dict[str, float] = field(default_factory=dict)


def require_empty_directory(output: Path) -> None:
    if output.exists() and any(output.iterdir()):
        raise FileExistsError(f"output directory {output} is not empty")


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, with `|` escaped in its cells."""
    escaped_rows = [[cell.replace("|", r"\|") for cell in row] for row in [header, ["---"] * len(header), *rows]]
    return "".join(f"| {' | '.join(row)} |\n" for row in escaped_rows)


def format_estimate(estimate: Estimate | None) -> str:
    """Return "value ± error", to two significant digits of the error and at most four decimals."""
    if estimate is None:
        return ""
    magnitude = math.floor(math.log10(estimate.error or 1e-9))
    decimals = min(4, max(0, 1 - magnitude))
    return f"{estimate.value:.{decimals}f} ± {estimate.error:.{decimals}f}"


def write_generation_report(
    output: Path,
    rows: Sequence[GenerationRow],
    counts: dict[str, int],
    head_errors: HeadErrors,
    settings: dict[str, Any],
    sheets: Sheets,
) -> None:
    """Write a table for each category group in `counts`. `rows[0]` holds the real drawings."""
    results = [
        {
            "name": row.name,
            "steps": row.steps,
            "milliseconds_each": row.milliseconds,
            "weakest": row.weakest,
            "groups": {group: _serialize_metrics(estimates) for group, estimates in row.groups.items()},
        }
        for row in rows
    ]
    errors = {name: _serialize_metrics(column) for name, column in head_errors.items()}
    record = {"settings": settings, "counts": counts, "results": results, "recognizability": errors}
    _write_report(output, _format_generation_tables(rows, counts, head_errors), record, sheets)


def write_editing_report(
    output: Path, tables: dict[str, dict[str, EditingRow]], settings: dict[str, Any], sheets: Sheets
) -> None:
    """Write a table for each case. `tables` is indexed by case title and then by method."""
    sections, results = [], {}
    for title, rows in tables.items():
        header = ["", "Drawings", *(_TITLES[key] for key in next(iter(rows.values())).metrics)]
        lines = [[name, f"{count:,}", *map(format_estimate, scores.values())] for name, (count, scores) in rows.items()]
        sections.append(f"### {title}\n\n{format_table(header, lines)}")
        results[title] = {name: {"count": count} | _serialize_metrics(scores) for name, (count, scores) in rows.items()}
    _write_report(output, "\n".join(sections), {"settings": settings, "editing": results}, sheets)


def write_check_report(output: Path, values: Mapping[str, Tensor], settings: dict[str, Any], sheets: Sheets) -> None:
    """Write a table with a row for each check. `values` maps its title to a tensor of shape (cases,)."""
    means = {title: format_estimate(estimate_mean(row)) for title, row in values.items()}
    lines = [[title, str(len(row)), means[title], f"{row.max():.4g}"] for title, row in values.items()]
    record = {"settings": settings, "everyday": {title: row.tolist() for title, row in values.items()}}
    _write_report(output, format_table(["", "Cases", "Mean", "Largest"], lines), record, sheets)


def _write_report(output: Path, markdown: str, record: dict[str, Any], sheets: Sheets) -> None:
    with stage_files(output) as staging_directory:
        (staging_directory / "results.md").write_text(markdown, encoding="utf-8")
        (staging_directory / "results.json").write_text(json.dumps(record, indent=2) + "\n")
        for index, (title, png) in enumerate(sheets):
            stem = re.sub(r"\W+", "-", title)
            (staging_directory / f"{index}-{stem}.png").write_bytes(png)
    print(f"{markdown}\nWritten to {output}")


def _format_generation_tables(rows: Sequence[GenerationRow], counts: dict[str, int], head_errors: HeadErrors) -> str:
    sections = []
    for group, count in counts.items():
        if not any(group in row.groups for row in rows[1:]):
            continue
        table = _format_group_table([row for row in rows if group in row.groups], group)
        sections.append(f"### {group.capitalize()}: {count:,} sketches in each set\n\n{table}")
        if count < (minimum := _MIN_RELIABLE_COUNT):
            sections.append(f"Fewer than {minimum:,} sketches are too few for the distances here to mean much.\n")
    for row in rows:
        if row.weakest:
            entries = ", ".join(f"{name} {accuracy:.2f}" for name, accuracy in row.weakest.items())
            sections.append(f"The lowest shares of {row.name}: {entries}.\n")
    if head_errors:
        header = ["Timestep", "Classifier's confidence", "Error of the head", "Error of the timestep alone"]
        columns = head_errors.values()
        lines = [[step, *(format_estimate(column[step]) for column in columns)] for step in head_errors["head"]]
        sections.append(f"### Recognizability\n\n{format_table(header, lines)}")
    return "\n".join(sections)


def _format_group_table(rows: Sequence[GenerationRow], group: str) -> str:
    keys = [key for key in _TITLES if key in rows[0].groups[group]]
    header = ["", *(_TITLES[key] for key in keys)]
    lines = [[row.name, *(format_estimate(row.groups[group].get(key)) for key in keys)] for row in rows]
    if group == "all":
        header += ["Steps", "ms each"]
        for cells, row in zip(lines, rows, strict=True):
            cells += ["" if value is None else f"{value:.1f}" for value in (row.steps, row.milliseconds)]
    return format_table(header, lines)


def _serialize_metrics(estimates: Mapping[str, Estimate | None]) -> dict[str, Any]:
    return {key: None if estimate is None else estimate._asdict() for key, estimate in estimates.items()}
