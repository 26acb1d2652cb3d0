"""Return a PNG picture with the drawings that Gradio's MCP server returns."""

import json
from typing import Any

from sketchknitter_space import files
from sketchknitter_space.serialization import Response
from sketchknitter_space.sessions import StatelessBlocks

_PAGE_ONLY_KEYS = ("fill", "unclipped")  # of a sketch; they would more than double a language model's input


class PictureBlocks(StatelessBlocks):
    """A Blocks app whose MCP results have a picture.

    Gradio's own route to that is a second output with a file. It would change the HTTP API's results into tuples,
    and keep every picture on disk. So this replaces the MCP server's formatter when `launch` assigns the server.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "mcp_server_obj" and value is not None:
            value.postprocess_output_data = build_mcp_content
        super().__setattr__(name, value)


def build_mcp_content(outputs: list[Response], root_url: str) -> list[Any]:
    """Return the response as JSON text, after an image if it has sketches."""
    from mcp.types import ImageContent, TextContent  # Gradio's `mcp` extra is optional

    (response,) = outputs
    images = []
    if sketches := response.get("sketches"):
        if png := files.render_preview(response):
            images.append(ImageContent(type="image", data=png, mimeType="image/png"))
        brief_sketches = [{key: sketch[key] for key in sketch if key not in _PAGE_ONLY_KEYS} for sketch in sketches]
        response = response | {"sketches": brief_sketches}
    return [*images, TextContent(type="text", text=json.dumps(response, separators=(",", ":")))]
