"""Pydantic types for request parameters. Each type has one user-facing error message."""

import base64
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, StrictBool, TypeAdapter, ValidationError, WrapValidator

from sketchknitter import Sketch
from sketchknitter.formats._picture.colors import is_color

LIMITS = {
    "count": 32,
    "candidates": 8,
    "frames": 32,
    "steps": 50,
    "guidance": 8,
    "seed": 2**32 - 1,
    "strokes": 1000,
    "points": 20_000,
    "saved_strokes": 20_000,  # saving is much cheaper than editing
    "saved_points": 100_000,
    "characters": 200,
    "upload": 2**20,  # bytes
    "pixels": 16_000_000,
    "request": 2 * 2**20,  # bytes
}
_MAX_COORDINATE = 1e9


def _replace_error(message: str, value_type: Any = None) -> WrapValidator:
    """Return a validator that replaces pydantic's errors with `message`. `value_type` overrides the annotated type."""
    validate_type = TypeAdapter(value_type).validate_python if value_type else None

    def validate_value(value: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return (validate_type or handler)(value)
        except ValidationError:
            raise ValueError(message) from None

    return WrapValidator(validate_value)


def _require_integer(label: str, minimum: int, maximum: int) -> WrapValidator:
    value_type = Annotated[float, Field(strict=True, ge=minimum, le=maximum, multiple_of=1), AfterValidator(int)]
    return _replace_error(f"{label} must be a whole number from {minimum} to {maximum:,}.", value_type)


def _require_number(label: str, maximum: float, minimum: float = 0) -> WrapValidator:
    value_type = Annotated[float, Field(strict=True, ge=minimum, le=maximum)]
    return _replace_error(f"{label} must be a number from {minimum} to {maximum}.", value_type)


def validate_drawing_size[StrokeList: list[Any]](
    strokes: StrokeList, max_strokes: int = LIMITS["strokes"], max_points: int = LIMITS["points"]
) -> StrokeList:
    point_count = sum(map(len, strokes))
    if len(strokes) > max_strokes or point_count > max_points:
        raise ValueError(f"A drawing may have up to {max_strokes:,} strokes and {max_points:,} points.")
    if not point_count:
        raise ValueError("There is nothing here yet. Draw something first.")
    return strokes


def _validate_saved_size(strokes: list[Any]) -> list[Any]:
    return validate_drawing_size(strokes, LIMITS["saved_strokes"], LIMITS["saved_points"])


def _validate_color(color: str) -> str:
    if not is_color(color):
        raise ValueError(f"A colour is a name such as red, or hexadecimal as in #0044cc, got {color!r}.")
    return color


def _validate_upload(data: str) -> str:
    try:
        content = base64.b64decode(data, validate=True)
    except ValueError:
        raise ValueError("The file has to come in base64.") from None
    if len(content) > LIMITS["upload"]:
        raise ValueError(f"A file may have up to {LIMITS['upload'] // 2**20} MB.")
    return data


Count = Annotated[int, _require_integer("The count", 1, LIMITS["count"])]
Candidates = Annotated[int, _require_integer("The count", 1, LIMITS["candidates"])]
Top = Annotated[int, _require_integer("The number of guesses", 1, LIMITS["count"])]
Frames = Annotated[int, _require_integer("Frames", 2, LIMITS["frames"])]
Steps = Annotated[int, _require_integer("Steps", 1, LIMITS["steps"])]
Seed = Annotated[int, _require_integer("The seed", 0, LIMITS["seed"])]
Index = Annotated[int, _require_integer("An index", 0, LIMITS["upload"])]
Guidance = Annotated[float, _require_number("Guidance", LIMITS["guidance"])]
Neatness = Annotated[float, _require_number("Neatness", 1)]
Detail = Annotated[float, _require_number("Detail", 1)]
Strength = Annotated[float, _require_number("The strength", 1)]
Aspect = Annotated[float, _require_number("The aspect", 4, minimum=0.25)]
_PageSide = Annotated[float, _require_number("A page's side", 10_000, minimum=100)]
PageSize = Annotated[
    list[_PageSide], Field(min_length=2, max_length=2), _replace_error("A page size is two numbers from 100 to 10,000.")
]

Flag = Annotated[StrictBool, _replace_error("A switch must be true or false.")]
SingleFormat = Annotated[Literal["svg", "png"], _replace_error("A drawing can be saved as svg or png.")]
BatchFormat = Annotated[
    Literal["svg", "png", "gif"], _replace_error("Drawings can be saved together as svg, png or gif.")
]
SceneFormat = Annotated[
    Literal["svg", "png", "pdf", "gif"], _replace_error("A scene can be saved as svg, png, pdf or gif.")
]

_Text = Annotated[str, Field(max_length=LIMITS["characters"]), AfterValidator(str.strip)]
_TEXT_ERROR = f"A name must be a piece of text of up to {LIMITS['characters']} characters."
Text = Annotated[_Text, _replace_error(_TEXT_ERROR)]
Color = Annotated[Text, AfterValidator(_validate_color)]
Names = Annotated[_Text | list[_Text | None] | None, _replace_error(_TEXT_ERROR)]

_Coordinate = Annotated[float, Field(ge=-_MAX_COORDINATE, le=_MAX_COORDINATE)]
_Stroke = Annotated[list[tuple[_Coordinate, _Coordinate]], Field(fail_fast=True)]
_STROKES_ERROR = "A drawing is a list of strokes, each a list of [x, y] points, with coordinates of at most a billion."
_Strokes = Annotated[list[_Stroke], Field(fail_fast=True), _replace_error(_STROKES_ERROR)]
Strokes = Annotated[_Strokes, AfterValidator(validate_drawing_size)]
SavedStrokes = Annotated[_Strokes, AfterValidator(_validate_saved_size)]
Selection = Annotated[
    list[Index],
    Field(min_length=1, max_length=LIMITS["strokes"], fail_fast=True),
    _replace_error("A selection is a list of the indices of some strokes."),
]
Base64 = Annotated[str, _replace_error("The file has to come in base64."), AfterValidator(_validate_upload)]


class Drawing(BaseModel):
    strokes: Strokes
    category: Text | None = None
    color: Color | None = None
    from_template: Flag = False

    def to_sketch(self) -> Sketch:
        sketch = Sketch(self.strokes, self.category or None)
        sketch.color, sketch.from_template = self.color, self.from_template
        return sketch


Drawings = Annotated[list[Drawing], Field(min_length=1, max_length=LIMITS["count"], fail_fast=True)]
Backdrop = Annotated[list[Drawing], Field(max_length=LIMITS["count"], fail_fast=True)]


def format_validation_error(error: ValidationError) -> str:
    """Return the user-facing message for the first failure in `error`."""
    details = error.errors(include_input=False)[0]
    return str(details.get("ctx", {}).get("error") or f"{details['msg']}.")
