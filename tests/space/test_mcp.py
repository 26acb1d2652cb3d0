"""The demo's endpoints, through Gradio's MCP server."""

import base64
import io
import json

import httpx
import numpy as np
import pytest
from PIL import Image

from sketchknitter_space.app import build_demo, get_server_options

pytest.importorskip("mcp")


def test_tools_describe_every_argument_and_return_a_picture(tiny):
    demo = build_demo(tiny)
    url = demo.launch(prevent_thread_lock=True, quiet=True, mcp_server=True, **get_server_options())[1]

    def call_method(method, **parameters):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
        headers = {"Accept": "application/json, text/event-stream"}
        response = httpx.post(f"{url}gradio_api/mcp/", json=request, headers=headers, trust_env=False, timeout=60)
        return json.loads(response.text.partition("data:")[2])["result"]

    try:
        tools = call_method("tools/list")["tools"]
        results = [
            call_method("tools/call", name="scene", arguments={"text": "a cat on a bus", "seed": 0}),
            call_method("tools/call", name="generate", arguments={"category": "cat", "count": 2}),
            call_method("tools/call", name="vary", arguments={"strokes": [[[0, 0], [9.5, 5], [0, 9]]], "count": 2}),
        ]
    finally:
        demo.close()

    for tool in tools:
        assert tool["description"] and all(
            schema["description"] for schema in tool["inputSchema"]["properties"].values()
        )
    for result in results:
        assert not result["isError"], result
        image, text = result["content"]
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(image["data"]))).convert("L"))
        assert image["mimeType"] == "image/png" and np.ptp(pixels) > 200
        assert len(json.loads(text["text"])["sketches"]) == 2
