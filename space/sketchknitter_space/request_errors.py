"""Convert invalid-request exceptions to user-facing errors that name no Python-only settings."""

import functools
from collections.abc import Callable

import gradio as gr
from pydantic import ValidationError

from sketchknitter.categories import UnknownCategoryError
from sketchknitter.errors import Capability, MissingCapabilityError, ScheduleError
from sketchknitter.prompts.parser import MultipleCategoriesError
from sketchknitter_space.validation import format_validation_error

_REQUEST_ERROR_TITLE = "Refused"  # page/server.js treats errors with this title as not retryable


def convert_request_errors[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Wrap `function` so that each `ValueError` is raised as a `gr.Error`, whose message reaches the client."""

    @functools.wraps(function)
    def wrapper(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **options)
        except ValidationError as error:
            message = format_validation_error(error)
        except ValueError as error:
            message = _describe_error(error)
        # Raised outside `except`, so that no `__context__` keeps a reference to the request's drawing.
        raise gr.Error(message, title=_REQUEST_ERROR_TITLE, print_exception=False)

    return wrapper


def _describe_error(error: ValueError) -> str:
    """Return a sentence for the page's visitor."""
    match error:
        case MultipleCategoriesError(text=text):
            return f"“{text}” asks for several drawings, so name just one thing."
        case UnknownCategoryError(words=words, nearest=nearest):
            advice = f" Try {' or '.join(nearest)}." if nearest else ""
            return f"It cannot draw “{words}”.{advice}"
        case ScheduleError(schedule="shortcut", setting="num_inference_steps"):
            return "The shortcut finds its own number of steps, so leave Steps empty."
        case ScheduleError(setting="guidance_scale"):
            return "Leaps need a lower guidance, of at least 1."
        case MissingCapabilityError(capability=Capability.EDITING):
            return "This model has not learned to edit, so it can only heal and refine."
        case MissingCapabilityError(capability=Capability.CLASSIFIER):
            return "This model can only draw, and cannot look at your drawing."
    message = str(error).removesuffix(".")
    return f"{message[:1].upper()}{message[1:]}."
