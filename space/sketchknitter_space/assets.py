"""Serve the page's HTML, CSS and ES modules, and Gradio's JavaScript client."""

import re
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_GRADIO_FRONTEND = Path(gr.__file__).with_name("templates") / "frontend"
_STYLESHEETS = ("page.css", "controls.css", "tabs.css", "scene.css")  # later rules win
_CLIENT_FILENAME = "gradio-client.js"
_NO_CACHE_HEADERS = {"Cache-Control": "no-cache"}  # so that a browser never mixes the modules of two releases


class _NoCacheStaticFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_NO_CACHE_HEADERS)
        return response


def read_html() -> str:
    return (_PAGE_DIRECTORY / "page.html").read_text(encoding="utf-8")


def build_head() -> str:
    """Return <head> HTML: inline CSS, which Gradio's `css` option would rewrite, and module preload links."""
    styles = "".join((_PAGE_DIRECTORY / name).read_text(encoding="utf-8") for name in _STYLESHEETS)
    modules = [_CLIENT_FILENAME, *sorted(path.name for path in _PAGE_DIRECTORY.glob("*.js"))]
    links = "".join(f'<link rel="modulepreload" href="page/{name}">' for name in modules)
    return f"<style>{styles}</style>{links}"


def build_routes() -> list[BaseRoute]:
    source = _build_client_module()
    path = f"/page/{_CLIENT_FILENAME}"
    route = Route(path, lambda _: Response(source, media_type="text/javascript", headers=_NO_CACHE_HEADERS))
    return [route, Mount("/page", _NoCacheStaticFiles(directory=_PAGE_DIRECTORY))]


def _build_client_module() -> str:
    """Return the source of Gradio's entry bundle with `Client` exported. Loading it twice has no side effects.

    Gradio 6.34 has no public offline route to `Client`: its browser build is only on npm and CDNs. gr.HTML's
    `server_functions` skip the queue and the ZeroGPU handshake, and its `trigger` returns no handle for a request's
    result, HTTP status or cancellation. pyproject.toml therefore pins the minor release.
    """
    page = (_GRADIO_FRONTEND / "index.html").read_text(encoding="utf-8")
    for path in re.findall(r'<script type="module"[^>]* src="([^"]+)"', page):
        script = (_GRADIO_FRONTEND / path).read_text(encoding="utf-8")
        if client := re.search(r"\bClient:([\w$]+)", script):
            return f"{script}\nexport {{ {client[1]} as Client }};\n"
    raise OSError(f"`Client` not found in the JavaScript bundle of gradio {gr.__version__}; expected gradio 6.34")
