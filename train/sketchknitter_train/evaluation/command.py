"""The evaluation command."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from tqdm import tqdm
from typer import Option

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.cli.options import Model
from sketchknitter.formats.png import load_cairosvg
from sketchknitter.utils.hardware import select_device
from sketchknitter_train.data.categories import HEALER_SEVENTEEN, PAPER_TEN
from sketchknitter_train.data.download import download_categories
from sketchknitter_train.data.load import flatten_drawings, read_by_category
from sketchknitter_train.data.options import PerCategory
from sketchknitter_train.evaluation import report
from sketchknitter_train.evaluation.categories import parse_categories
from sketchknitter_train.evaluation.editing import CASES, run_repair_methods, score_repairs
from sketchknitter_train.evaluation.everyday import EditChecks
from sketchknitter_train.evaluation.features import SCORER_DIRECTORY, Scorer, load_inception
from sketchknitter_train.evaluation.geometry import load_gudhi
from sketchknitter_train.evaluation.judge import Judge, select_unconditional_metrics
from sketchknitter_train.evaluation.photos import group_outcomes, trace_photos
from sketchknitter_train.evaluation.recognizability import compute_head_errors
from sketchknitter_train.evaluation.reference import Reference
from sketchknitter_train.evaluation.report import EditingRow, GenerationRow
from sketchknitter_train.evaluation.samplers import Sampler, SamplerOption, list_models, select_samplers
from sketchknitter_train.evaluation.sheets import render_category_sheet, render_comparison_sheet, render_method_sheet
from sketchknitter_train.evaluation.surprise import Surprise

_GEOMETRY_DRAWS = 100


def run_evaluation(
    data: Annotated[
        Path | None, Option(help="Real drawings, preferably in train/ and test/. Downloaded if omitted.")
    ] = None,
    model: Model = None,
    sampler: SamplerOption = None,
    samples: Annotated[list[Path] | None, Option(help="A file or directory of sketches to score. Repeatable.")] = None,
    categories: Annotated[
        str | None,
        Option(help="Comma-separated names, 'creatures' or 'all'. [default: the samples', or the paper's ten]"),
    ] = None,
    count: Annotated[int | None, Option(min=1, help="Sketches per category. [default: 400]")] = None,
    quick: Annotated[bool, Option("--quick", help="100 sketches per category, and no Geometry Score.")] = False,
    validation: Annotated[bool, Option("--validation", help="Use the validation split, for tuning.")] = False,
    inception: Annotated[bool, Option("--inception", help="Add the Inception metrics. Needs their extra.")] = False,
    head: Annotated[bool, Option("--head", help="Add the recognizability head's error by timestep.")] = False,
    surprise_model: Annotated[
        str | None, Option(help="Add surprise, which is the denoising error of this model directory or Hub id.")
    ] = None,
    editing: Annotated[bool, Option("--editing", help="Score only healing, refining and completing.")] = False,
    everyday: Annotated[
        bool, Option("--everyday", help="Check the edits on icons, handwriting, pages and fragmented strokes.")
    ] = False,
    photos: Annotated[bool, Option("--photos", help="Score only the tracing of synthetic photos.")] = False,
    scorer: Annotated[Path, Option(help="The scoring classifier's directory.", show_default=False)] = SCORER_DIRECTORY,
    per_category: PerCategory = 20_000,
    seed: int = 0,
    output: Annotated[Path | None, Option(help="A new directory. [default: results/DATE-TIME]")] = None,
) -> None:
    """Score a model, or files of sketches, against real drawings. Writes a table, JSON and uncurated sheets."""
    output = output or Path("results", time.strftime("%Y%m%d-%H%M%S"))
    report.require_empty_directory(output)
    load_cairosvg()
    if inception:
        load_inception()
    names, models = parse_categories(categories), list_models(sampler, model)
    if editing + everyday + photos + bool(sampler or samples or inception or head or surprise_model) > 1:
        raise ValueError(
            "--editing, --everyday and --photos cannot be combined with each other, "
            "or with --sampler, --samples, --inception, --head or --surprise-model"
        )

    def read_reference(requested: list[str] | None, default_count: int) -> Reference:
        data_path = data or download_categories(requested or PAPER_TEN)
        return Reference.read(data_path, requested, count or default_count, validation, per_category, models)

    if photos:
        return _evaluate_photos(read_reference(names or list(HEALER_SEVENTEEN), 12), seed, output)
    if everyday:
        return _evaluate_edit_checks(model, read_reference(names or list(HEALER_SEVENTEEN), 6), seed, output)
    if editing:
        case_categories = sorted({name for case in CASES for name in case.categories})
        reference = read_reference(names or case_categories, 10 if quick else 100)
        return _evaluate_editing(model, reference, Scorer(scorer), seed, output, use_all_categories=bool(names))

    if not quick:
        load_gudhi()
    count = count or (100 if quick else 400)
    samplers = select_samplers(sampler, model, samples)
    primary = next(iter(samplers.values()), None)  # its model provides the default categories and the head
    surprise = Surprise(surprise_model) if surprise_model else None
    if head and not (primary and primary.pipe.recognizer and primary.pipe.classifier):
        raise ValueError("--head requires a model with a classifier and a recognizability head")
    samples_by_path = {path: read_by_category(path, names, count) for path in samples or []}
    if names is None and samples_by_path:
        names = list(next(iter(samples_by_path.values())))
    elif names is None and primary:
        names = _select_default_categories(primary.pipe, use_all=categories == "all")
    reference = read_reference(names, count)
    rows = [GenerationRow(path.name, reference.align_samples(groups)) for path, groups in samples_by_path.items()]

    evaluator = Judge(reference, Scorer(scorer), inception, 0 if quick else _GEOMETRY_DRAWS, surprise)
    rows += [_generate_row(name, source, reference, seed) for name, source in samplers.items()]
    rows = _score_rows(rows, evaluator)
    errors = compute_head_errors(primary.pipe, primary.build_prompts(reference.names), seed) if primary and head else {}

    counts = {group: len(indices) for group, indices in evaluator.group_indices.items()}
    settings = _collect_settings(evaluator, seed, surprise_model, primary)
    titles = ["real", *(row.name for row in rows[1:])]
    sheets = [(title, render_category_sheet(row.sketches, reference)) for title, row in zip(titles, rows, strict=True)]
    report.write_generation_report(output, rows, counts, errors, settings, sheets)


def _evaluate_editing(
    model: str | None, reference: Reference, scorer: Scorer, seed: int, output: Path, use_all_categories: bool
) -> None:
    """Score each case on its own categories or, with `use_all_categories`, on all those of `reference`."""
    pipe = SketchKnitterPipeline.from_pretrained(model, device=select_device())
    tables, sheets = {}, []
    for case in tqdm(CASES, desc="Editing", leave=False):
        drawings = reference.test if use_all_categories else case.select_drawings(reference.test)
        originals = flatten_drawings(drawings)
        repairs = list(run_repair_methods(pipe, case, originals, seed))
        tables[case.title] = {
            method: EditingRow(len(results), score_repairs(scorer, results, originals[::stride]))
            for method, results, stride in repairs
        }
        sheets.append((case.title, render_method_sheet(originals, repairs, len(drawings))))
    report.write_editing_report(output, tables, {"split": reference.split, "seed": seed, "scorer": scorer.name}, sheets)


def _evaluate_edit_checks(model: str | None, reference: Reference, seed: int, output: Path) -> None:
    pipe = SketchKnitterPipeline.from_pretrained(model, device=select_device())
    doodles = [sketch for row in zip(*reference.test.values(), strict=False) for sketch in row]  # interleaved
    results = list(tqdm(EditChecks(pipe, doodles, seed).run_checks(), desc="Checking", leave=False))
    values = {result.title: torch.tensor(np.array(result.values, dtype=float)) for result in results}
    sheets = [(result.title, render_comparison_sheet(result.before, result.after)) for result in results]
    report.write_check_report(output, values, {"split": reference.split, "seed": seed}, sheets)


def _evaluate_photos(reference: Reference, seed: int, output: Path) -> None:
    traces = trace_photos(flatten_drawings(reference.test), seed)
    outcomes = group_outcomes(traces)
    traces.sort(key=lambda trace: trace.is_correct)  # so that the sheet shows the failures first
    expected, actual = [trace.expected for trace in traces], [trace.actual or Sketch([]) for trace in traces]
    sheets = [("Photos", render_comparison_sheet(expected, actual))]
    report.write_check_report(output, outcomes, {"split": reference.split, "seed": seed}, sheets)


def _select_default_categories(pipe: SketchKnitterPipeline, use_all: bool) -> list[str] | None:
    """Return the paper's ten if the model has them, else the model's own. `None` selects all those of the data."""
    if not use_all and set(PAPER_TEN) <= set(pipe.categories):
        return list(PAPER_TEN)
    return pipe.categories or None


def _generate_row(name: str, sampler: Sampler, reference: Reference, seed: int) -> GenerationRow:
    start = time.perf_counter()
    result = sampler.generate_sketches(reference.names, seed)
    milliseconds = 1000 * (time.perf_counter() - start) / len(result.sketches)
    mean_steps = float(np.mean(result.steps))
    return GenerationRow(name, result.sketches, mean_steps, milliseconds, bool(sampler.pipe.categories))


def _score_rows(rows: list[GenerationRow], evaluator: Judge) -> list[GenerationRow]:
    """Return a row for the real drawings, followed by `rows` with their metrics."""
    baseline, *sample_metrics = evaluator.score([row.sketches for row in rows])
    scored_rows = [GenerationRow("Real drawings", flatten_drawings(evaluator.reference.test), groups=baseline)]
    for row, groups in zip(rows, sample_metrics, strict=True):
        if row.is_conditional:
            scored_rows.append(replace(row, groups=groups, weakest=evaluator.find_weakest_categories(row.sketches)))
        else:
            scored_rows.append(replace(row, groups=select_unconditional_metrics(groups)))
    return scored_rows


def _collect_settings(
    evaluator: Judge, seed: int, surprise_model: str | None, sampler: Sampler | None
) -> dict[str, Any]:
    reference, scorer = evaluator.reference, evaluator.scorer
    settings = {"categories": list(reference.test), "split": reference.split, "seed": seed, "scorer": scorer.name}
    if surprise_model:
        settings["surprise_model"] = surprise_model
    if sampler:
        config = sampler.pipe.scheduler.config
        settings["model_defaults"] = {key: value for key, value in config.items() if not key.startswith("_")}
    return settings
