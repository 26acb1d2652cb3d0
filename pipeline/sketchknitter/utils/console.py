"""Command-line helpers. Invalid input gives a one-line error message and no traceback."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from typing import Any

import typer


def create_app(description: str | None = None) -> typer.Typer:
    """Return a typer application with unformatted help and errors."""
    return typer.Typer(help=description, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def run_app(app: typer.Typer) -> None:
    """Run `app`. On `ValueError` or `OSError`, print the message and exit with status 1."""
    warnings.formatwarning = lambda message, *_: f"Warning: {message}\n"
    try:
        app()
    except (ValueError, OSError) as error:
        message = " ".join(str(error).split())
        sys.exit(f"Error: {message}")


def run_command(command: Callable[..., None]) -> None:
    """Run `command` as an application with no subcommands."""
    app = create_app()
    app.command()(command)
    run_app(app)


def add_shared_options(factory: Callable[..., Any], command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with the parameters of `factory` in place of its first, which receives the factory's result."""
    shared_parameters = inspect.signature(factory, eval_str=True).parameters
    _, *own_parameters = inspect.signature(command, eval_str=True).parameters.values()

    @functools.wraps(command)
    def run_with_options(**options: Any) -> None:
        command(factory(**{name: options.pop(name) for name in shared_parameters}), **options)

    parameters = [*own_parameters, *shared_parameters.values()]  # typer makes the options from these
    run_with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_with_options
