"""The endpoints that exist for the page: its configuration, its gallery, and help with prompts."""

from collections.abc import Sequence

from pydantic import validate_call

from sketchknitter.prompts.parser import parse_text, search_categories
from sketchknitter.schedules import SPACINGS
from sketchknitter_space import validation as valid
from sketchknitter_space.endpoints import Endpoints
from sketchknitter_space.prompts import (
    describe_readings,
    describe_unknown,
    describes_scene,
    expand_things,
    parse_drawable_things,
)
from sketchknitter_space.runner import resolve_seed
from sketchknitter_space.serialization import Response, to_filled_json
from sketchknitter_space.validation import LIMITS

_FEATURED_CATEGORIES = (
    "cat",
    "butterfly",
    "bus",
    "angel",
    "umbrella",
    "fish",
    "sheep",
    "alarm clock",
    "owl",
    "sailboat",
    "cake",
    "flower",
)
_EXAMPLE_PROMPTS = ("dinosaur", "a green cat", "unicorn", "animals", "rocket", "six owls", "un pez", "a dog on a bus")
_EXAMPLE_SCENES = (
    "a house with a tree, the sun and two birds",
    "a cat on a table beside a cake",
    "three fish and an octopus under a sailboat",
    "a princess and a unicorn under a rainbow",
    "a rocket with the moon and five stars",
)


class PageEndpoints(Endpoints):
    def get_page_config(self) -> Response:
        """Return the model capabilities and request limits that the page needs."""
        pipe = self.pipe
        featured = [name for name in _FEATURED_CATEGORIES if name in pipe.categories]
        schedules = [*SPACINGS, "truncated"]
        if pipe.scheduler.config.leaps:
            schedules = ["hybrid", "leap", *schedules]
        if pipe.recognizer is not None:
            schedules.append("shortcut")
        return {
            "categories": pipe.categories,
            "templates": pipe.template_categories,
            "featured": featured or pipe.categories[: len(_FEATURED_CATEGORIES)],
            "prompts": self._filter_drawable(_EXAMPLE_PROMPTS),
            "scenes": self._filter_drawable(_EXAMPLE_SCENES),
            "schedules": schedules,
            "neatness": pipe.scheduler.config.neatness,
            "editing": pipe.unet.config.editing,
            "streaming": self.streams_gallery,
            "limits": LIMITS,
        }

    @validate_call
    def gallery(
        self,
        category: valid.Names = None,
        count: valid.Count = 1,
        seed: valid.Seed | None = None,
        steps: valid.Steps | None = None,
        schedule: valid.Text | None = None,
        guidance: valid.Guidance | None = None,
        neatness: valid.Neatness | None = None,
        detail: valid.Detail | None = None,
        start: valid.Index = 0,
        stop: valid.Index = LIMITS["count"],
        detect_scene: valid.Flag = False,
    ) -> Response:
        """Return a slice of the sketches of /generate with their fills, and report unknown words without failing.

        `count` is the size of the whole gallery. `uncounted_text` is the prompt without its counts, if it has any.
        """
        seed, report = resolve_seed(seed), {}
        if category and isinstance(category, str):
            things, unknown = parse_drawable_things(category, self.known_names)
            if detect_scene and describes_scene(category, self.known_names):
                return {"is_scene": True, "sketches": [], "count": 0}
            requests = expand_things(things, count)
            report = describe_unknown(category, unknown) | {"readings": describe_readings(things)}
            report["thing_count"] = len(things)
            if any(thing.quantity for thing in things):
                nouns = (f"{thing.color or ''} {thing.text or thing.category}".strip() for thing in things)
                report["uncounted_text"] = ", ".join(nouns)
        else:
            requests = self._cycle_requests(category, count)
        settings = {"num_inference_steps": steps, "schedule": schedule or None, "guidance_scale": guidance}
        sketches = self._draw_requests(requests, slice(start, stop), seed, neatness, detail, settings)
        return {"sketches": list(map(to_filled_json, sketches)), "seed": seed, "count": len(requests), **report}

    @validate_call
    def suggest(self, text: valid.Text) -> Response:
        """Return the `unknown` words in `text`, and categories to use for the first, each with the corrected text."""
        return describe_unknown(text, parse_text(text, self.known_names).unknown)

    @validate_call
    def search(self, text: valid.Text) -> Response:
        """Return the names of the things that can be drawn and match `text`, or all of them if it is empty."""
        return {"categories": search_categories(text, self.known_names)}

    def _filter_drawable(self, texts: Sequence[str]) -> list[str]:
        return [text for text in texts if not parse_text(text, self.known_names).unknown]
