"""Build and launch the Gradio app."""

import os
import sys
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from sketchknitter import SketchKnitterPipeline
from sketchknitter.utils.hardware import select_device
from sketchknitter_space import assets, files
from sketchknitter_space.descriptions import add_descriptions
from sketchknitter_space.mcp_results import PictureBlocks
from sketchknitter_space.memory import limit_kernel_caches
from sketchknitter_space.page_endpoints import PageEndpoints
from sketchknitter_space.request_errors import convert_request_errors
from sketchknitter_space.validation import LIMITS

_MAX_QUEUE_SIZE = 200  # requests
# The model has one thread, so one request is serialized while the next samples. Recognition waits behind both.
_MODEL_CONCURRENCY = 2
_GPU_DURATION_SECONDS = 10  # reserved by ZeroGPU for each request
_BOOTSTRAP_SCRIPT = """
element.querySelector("#knitter").dataset.config = JSON.stringify(props.value);
import(new URL("page/start.js", document.baseURI)).catch((error) => {
    element.textContent = `The page could not start. Reload it to try again. (${error.message})`;
});
"""


def build_demo(pipe: SketchKnitterPipeline, **endpoint_options: Any) -> gr.Blocks:
    """Return the app for `pipe`, to launch with `get_server_options()`. `endpoint_options` go to `Endpoints`."""
    pipe.set_progress_bar_config(disable=True)
    api = PageEndpoints(pipe, **endpoint_options)
    config = api.get_page_config()
    edits = [api.heal, api.refine, api.complete]
    queues: dict[str, list[Any]] = {
        "model": [api.generate, api.scene, api.vary, *edits, api.morph, api.explain, api.gallery],
        "recognition": [api.recognize],
        "suggestions": [api.suggest, api.search],
        "files": [files.read, files.write, files.write_all, files.rewrite, files.write_scene],
    }
    with PictureBlocks(title="SketchKnitter", analytics_enabled=False) as demo:
        gr.HTML(config, html_template=assets.read_html(), js_on_load=_BOOTSTRAP_SCRIPT, apply_default_css=False)
        for queue, endpoints in queues.items():
            for endpoint in endpoints:
                function = add_descriptions(convert_request_errors(endpoint))
                gr.api(function, concurrency_id=queue, concurrency_limit=_MODEL_CONCURRENCY if queue == "model" else 1)
    return demo.queue(api_open=False, max_size=_MAX_QUEUE_SIZE)


def get_server_options() -> dict[str, Any]:
    """Return the keyword arguments for `Blocks.launch`: theme, routes and size limits."""
    body_limit = Middleware(RequestBodyLimitMiddleware, max_body_size=LIMITS["request"])
    return {
        "theme": gr.themes.Soft(primary_hue="orange", font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        "head": assets.build_head(),
        "footer_links": ["api"],
        "ssr_mode": False,
        "run_history": False,
        "max_file_size": 0,  # disables Gradio's upload route; files arrive as JSON
        "app_kwargs": {"middleware": [body_limit], "routes": assets.build_routes()},
    }


def launch_demo() -> None:
    """Serve the model that SKETCHKNITTER_MODEL names, or the bundled one. Gradio listens on localhost by default."""
    limit_kernel_caches()
    model = os.environ.get("SKETCHKNITTER_MODEL") or None
    try:
        demo = _build_zero_gpu_demo(model) if os.environ.get("SPACES_ZERO_GPU") else build_demo(_load_pipeline(model))
        options = get_server_options()
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    demo.launch(inbrowser=sys.stdout.isatty(), **options)


def _load_pipeline(model: str | None) -> SketchKnitterPipeline:
    return SketchKnitterPipeline.from_pretrained(model, device=select_device())


def _build_zero_gpu_demo(model: str | None) -> gr.Blocks:
    """Return the app for ZeroGPU. GPU quota is a few minutes a day, so a second pipeline recognizes on the CPU."""
    import spaces

    def wrap_in_gpu_worker(function: Any) -> Any:
        # Only gr.Error keeps its message.
        return spaces.GPU(duration=_GPU_DURATION_SECONDS)(convert_request_errors(function))

    gpu_pipe, cpu_pipe = _load_pipeline(model), SketchKnitterPipeline.from_pretrained(model)
    return build_demo(gpu_pipe, device_wrapper=wrap_in_gpu_worker, recognition_pipe=cpu_pipe)
