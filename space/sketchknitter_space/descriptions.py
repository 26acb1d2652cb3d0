"""Parameter descriptions, which Gradio reads from docstrings for its API page and its MCP server."""

import inspect
from collections.abc import Callable
from typing import Any

from sketchknitter_space.validation import LIMITS

_STROKES = "a list of strokes, each a list of [x, y] points, with y down"
# By parameter name, or by "endpoint.parameter" where one endpoint differs.
_DESCRIPTIONS = {
    "aspect": "The scene's width divided by its height. The default is 4 / 3.",
    "back_again": "Whether a GIF also plays backwards, and repeats.",
    "backdrop": "The backdrop that scene returned. The default is none.",
    "category": "What the drawing shows, such as cat. It is inferred if omitted.",
    "color": "The fill colour, such as red. By default each category has its own.",
    "count": f"The number of results, up to {LIMITS['candidates']}.",
    "data": "The file's content, in base64.",
    "detail": "From 0 for the simplest drawings to 1 for the most detailed. The default is a mix.",
    "detect_scene": "Whether to draw nothing, and set is_scene, for a prompt that describes a scene.",
    "fill": "Whether to fill the drawings with colour.",
    "first": f"The drawing to start from: {_STROKES}.",
    "frames": f"The number of frames, up to {LIMITS['frames']}.",
    "gaps_only": "Whether to join loose ends only, and add no parts.",
    "guesses": "Categories from recognize. They skip inference, and leave a finished drawing unchanged.",
    "guidance": "Above 1, drawings are more typical and less varied. It overrides neatness.",
    "index": "The index of the sketch in the file.",
    "last": f"The drawing to end with: {_STROKES}.",
    "name": "The file's name, whose suffix selects the format.",
    "neatness": "From 0 for scribbly and varied to 1 for neat.",
    "page_size": "The scene's [width, height].",
    "schedule": "The sampling schedule, such as quadratic. The default suits the model.",
    "seed": "An integer that repeats a result. The default is random.",
    "selection": "The indices of the strokes to edit. The default is all.",
    "sketches": "A list of {strokes, category, color}.",
    "smooth": "Whether to draw curves through the points.",
    "start": "The index of the first sketch to return.",
    "steps": "The number of denoising steps. The default suits the schedule.",
    "stop": "The index after the last sketch to return.",
    "strength": "From 0, which changes the least, to 1, which changes the most.",
    "strokes": f"The drawing: {_STROKES}.",
    "suffix": "The file format.",
    "text": "What to draw, in everyday words.",
    "title": "A heading above the picture.",
    "top": "The number of guesses.",
    "transparent": "Whether the background is transparent.",
    "explain.category": "What to draw. The default is anything.",
    "morph.category": "One name for both drawings, or a list of two. They are inferred if omitted.",
    "scene.text": "A sentence with things, counts, colours and relations, such as 'a red cat on a table'.",
    "vary.count": f"The number of variations, up to {LIMITS['count']}.",
    "write.category": "What the drawing shows, which names the file and selects its fill.",
}
for _endpoint in ("generate", "gallery"):
    _DESCRIPTIONS[f"{_endpoint}.category"] = "What to draw, such as 'two cats and a bus', or a list of names."
    _DESCRIPTIONS[f"{_endpoint}.count"] = f"The number of sketches, up to {LIMITS['count']}, if the text has no counts."


def add_descriptions(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    """Append an "Args:" section to the docstring of the function `endpoint`, and return it."""
    names = inspect.signature(endpoint).parameters
    lines = [f"    {name}: {_DESCRIPTIONS.get(f'{endpoint.__name__}.{name}') or _DESCRIPTIONS[name]}" for name in names]
    endpoint.__doc__ = "\n".join([inspect.getdoc(endpoint) or "", "", "Args:", *lines])
    return endpoint
