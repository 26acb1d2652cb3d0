"""The JSON endpoints that use the model. Method and parameter names define the HTTP API."""

import functools
from itertools import cycle, islice
from typing import Any

import torch
from pydantic import validate_call

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.models.noise_schedule import NUM_TIMESTEPS
from sketchknitter.prompts.parser import parse_prompt, parse_thing
from sketchknitter.scenes.request import parse_scene
from sketchknitter.schedules import Shortcut
from sketchknitter_space import validation as valid
from sketchknitter_space.prompts import RequestedSketch, describe_readings, describe_unknown, expand_things
from sketchknitter_space.runner import Runner, Wrapper, resolve_seed, wrap_in_model_thread
from sketchknitter_space.serialization import Response, to_filled_json, to_json, to_scene_json
from sketchknitter_space.validation import LIMITS

# /explain uses many small steps, so that the trajectory can be animated.
_EXPLAIN_SHORTCUT_OPTIONS: dict[str, Any] = {"skip": 70, "stride": 18, "threshold": 0.1, "spacing": "quadratic"}
_EXPLAIN_STEP_OPTIONS = {"schedule": "quadratic", "num_inference_steps": 24}  # for a model without the shortcut
_DIVERSE_HEAL_OPTIONS = {"temperature": 1.0, "num_inference_steps": 7, "guidance_scale": 2.5}  # for count > 1


class Endpoints:
    """Stateless endpoints that validate each request and then call `pipe`.

    `device_wrapper` wraps generation and editing. Recognition bypasses it, and uses `recognition_pipe` if given.
    """

    def __init__(
        self,
        pipe: SketchKnitterPipeline,
        device_wrapper: Wrapper = wrap_in_model_thread,
        recognition_pipe: SketchKnitterPipeline | None = None,
    ) -> None:
        self.pipe = pipe
        self.known_names = pipe.categories + pipe.template_categories
        # Smaller batches show the first sketches sooner on a CPU, but only add requests on a GPU.
        self.streams_gallery = pipe.device.type == "cpu"
        self._runner = Runner(pipe, device_wrapper)
        self._recognize = wrap_in_model_thread((recognition_pipe or pipe).recognize)

    @validate_call
    def generate(
        self,
        category: valid.Names = None,
        count: valid.Count = 1,
        seed: valid.Seed | None = None,
        steps: valid.Steps | None = None,
        schedule: valid.Text | None = None,
        guidance: valid.Guidance | None = None,
        neatness: valid.Neatness | None = None,
        detail: valid.Detail | None = None,
    ) -> Response:
        """Draw separate doodles. For several things in one picture, use /scene."""
        if category and isinstance(category, str):
            things = parse_prompt(category, self.known_names)
            requests = expand_things(things, count)
        else:
            things, requests = [], self._cycle_requests(category, count)
        seed = resolve_seed(seed)
        settings = {"num_inference_steps": steps, "schedule": schedule or None, "guidance_scale": guidance}
        sketches = self._draw_requests(requests, slice(None), seed, neatness, detail, settings)
        return _build_response(sketches, seed) | {"readings": describe_readings(things)}

    @validate_call
    def scene(
        self,
        text: valid.Text,
        seed: valid.Seed | None = None,
        aspect: valid.Aspect | None = None,
        neatness: valid.Neatness | None = None,
    ) -> Response:
        """Draw the things in a sentence as one picture: a sketch for each, back to front, without hidden lines.

        `backdrop` has the uncut lines of the ground or water, and `unknown` the words that could not be drawn.
        """
        request = parse_scene(text, self.known_names)
        if (count := sum(thing.count_in_scene for thing in request.things)) > LIMITS["count"]:
            raise ValueError(f"thing count {count} exceeds the maximum of {LIMITS['count']}")
        seed = resolve_seed(seed)
        sketches = self._runner.run_method("generate_scene", seed, text, aspect=aspect, neatness=neatness).sketches
        placement = sketches[0].scene
        assert placement
        return {
            "sketches": list(map(to_scene_json, sketches)),
            "page_size": placement.page_size,
            "backdrop": [to_json(line.scene.unclipped) for line in placement.backdrop if line.scene],
            "seed": seed,
            "readings": describe_readings([requested.thing for requested in request.things]),
            **describe_unknown(text, request.unknown),
        }

    @validate_call
    def vary(
        self,
        strokes: valid.Strokes,
        category: valid.Text | None = None,
        count: valid.Count = 4,
        seed: valid.Seed | None = None,
        strength: valid.Strength = 0.5,
        color: valid.Color | None = None,
    ) -> Response:
        """Draw more sketches like `strokes`, in its coordinates."""
        seed = resolve_seed(seed)
        (name,) = self._cycle_categories(category, 1)
        sketches = self._runner.run_method("generate_variations", seed, Sketch(strokes), name, count, strength).sketches
        for sketch in sketches:
            sketch.color = color
        return {"sketches": list(map(to_filled_json, sketches)), "seed": seed}

    @validate_call
    def heal(
        self,
        strokes: valid.Strokes,
        category: valid.Names = None,
        count: valid.Candidates = 1,
        seed: valid.Seed | None = None,
        selection: valid.Selection | None = None,
        gaps_only: valid.Flag = False,
    ) -> Response:
        """Return `count` copies of `strokes` with gaps filled. Each result's first `kept` strokes are the input."""
        options = {"gaps_only": gaps_only, **(_DIVERSE_HEAL_OPTIONS if count != 1 else {})}
        return self._run_edit("heal", [Sketch(strokes)] * count, category, seed, selection, **options)

    @validate_call
    def refine(
        self,
        strokes: valid.Strokes,
        category: valid.Names = None,
        count: valid.Candidates = 1,
        seed: valid.Seed | None = None,
        strength: valid.Strength = 0.5,
        selection: valid.Selection | None = None,
    ) -> Response:
        """Return `count` versions of `strokes`, redrawn with a steadier hand."""
        return self._run_edit("refine", [Sketch(strokes)] * count, category, seed, selection, strength=strength)

    @validate_call
    def complete(
        self,
        strokes: valid.Strokes,
        category: valid.Names = None,
        count: valid.Candidates = 1,
        seed: valid.Seed | None = None,
        selection: valid.Selection | None = None,
        guesses: valid.Names = None,
    ) -> Response:
        """Return `count` completions of `strokes`. Each result's first `kept` strokes are the input."""
        names = self._cycle_categories(guesses, count)
        grouped = sorted(names, key=names.index)  # the pipeline classifies consecutive equal sketches only once
        return self._run_edit("complete", [Sketch(strokes, name) for name in grouped], category, seed, selection)

    @validate_call
    def morph(
        self,
        first: valid.Strokes,
        last: valid.Strokes,
        frames: valid.Frames = 16,
        seed: valid.Seed | None = None,
        category: valid.Names = None,
    ) -> Response:
        """Return `frames` sketches from `first` to `last`."""
        seed = resolve_seed(seed)
        categories = self._cycle_categories(category, 2)
        sketches = self._runner.run_method("morph", seed, Sketch(first), Sketch(last), frames, categories).sketches
        return _build_response(sketches, seed)

    @validate_call
    def explain(self, category: valid.Text | None = None, seed: valid.Seed | None = None) -> Response:
        """Return one sketch's denoising trajectory, using the shortcut schedule if the model supports it."""
        seed = resolve_seed(seed)
        has_shortcut = self.pipe.recognizer is not None
        settings = _EXPLAIN_SHORTCUT_OPTIONS if has_shortcut else _EXPLAIN_STEP_OPTIONS
        names = self._cycle_categories(category, 1)
        if names[0] in self.pipe.template_categories:
            raise ValueError(f"“{names[0]}” starts from a template and not from noise, so watch something else")
        (path,) = self._runner.run_method("__call__", seed, names, return_paths=True, **settings).paths or []
        return {
            "timesteps": path.timesteps,
            "recognizability": path.recognizability,
            "threshold": settings.get("threshold"),
            "steps_without_skips": _count_steps_without_skips() if has_shortcut else None,
            "noisy": [to_json(sketch) for sketch in path.noisy],
            "sketches": [to_json(sketch) for sketch in path.sketches],
            "seed": seed,
        }

    @validate_call
    def recognize(self, strokes: valid.Strokes, top: valid.Top = 5) -> Response:
        """Return the `top` categories and their probabilities for `strokes`, which may be unfinished."""
        (guesses,) = self._recognize(Sketch(strokes), top, unfinished=True)
        return {"guesses": [{"category": name, "probability": probability} for name, probability in guesses]}

    def _run_edit(
        self,
        task: str,
        sketches: list[Sketch],
        category: valid.Names,
        seed: int | None,
        selection: list[int] | None,
        **options: Any,
    ) -> Response:
        """Run the pipeline method `task`, and return one result for each of `sketches`, which share their strokes."""
        seed = resolve_seed(seed)
        names = self._cycle_categories(category, len(sketches))
        results, _, notes = self._runner.run_method(task, seed, sketches, names, strokes=selection, **options)
        preserves_input = task != "refine" and self.pipe.unet.config.editing  # other models redraw all strokes
        kept = len(sketches[0].strokes) if preserves_input else 0
        return _build_response(results, seed, kept) | {"notes": notes}

    def _cycle_categories(self, names: valid.Names, count: int) -> list[str | None]:
        """Return `count` categories by cycling through `names`. An empty name becomes None, meaning any category."""
        return [request.category for request in self._cycle_requests(names, count)]

    def _cycle_requests(self, names: valid.Names, count: int) -> list[RequestedSketch]:
        """Return `count` requests by cycling through `names`, each of which may have a colour."""
        things = [parse_thing(name, self.known_names) if name else None for name in _cycle_names(names, count)]
        return [RequestedSketch(thing.category, thing.color) if thing else RequestedSketch(None) for thing in things]

    def _draw_requests(
        self,
        requests: list[RequestedSketch],
        part: slice,
        seed: int,
        neatness: float | None,
        detail: float | None,
        settings: dict[str, Any],
    ) -> list[Sketch]:
        """Return the sketches for `requests[part]`."""
        if not requests[part]:
            return []
        names = [request.category for request in requests]
        sketches = self._runner.draw_slice(names, part, seed, neatness, detail, **settings)
        for sketch, request in zip(sketches, requests[part], strict=True):
            sketch.color = request.color
        return sketches


def _cycle_names(names: valid.Names, count: int) -> list[str | None]:
    name_list = names if isinstance(names, list) else [names]
    return list(islice(cycle(name_list or [None]), count))


def _build_response(sketches: list[Sketch], seed: int, kept: int = 0) -> Response:
    return {"sketches": [to_json(sketch, kept) for sketch in sketches], "seed": seed}


@functools.cache
def _count_steps_without_skips() -> int:
    """Return the shortcut schedule's step count when it never skips."""
    shortcut = Shortcut(**_EXPLAIN_SHORTCUT_OPTIONS, num_train_timesteps=NUM_TIMESTEPS)
    timestep, step_count = torch.tensor(NUM_TIMESTEPS - 1), 0
    while timestep >= 0:
        timestep = shortcut.select_prev_timestep(timestep, recognizability=torch.tensor(1.0))
        step_count += 1
    return step_count
