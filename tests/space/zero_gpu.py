"""A ZeroGPU stub for the real `spaces` package.

`make_device_api_handler` mocks GPU allocation. `python zero_gpu.py app.py` runs an app with the CPU as its GPU.
"""

import json
import os
import runpy
import sys
from http.server import BaseHTTPRequestHandler
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit


def make_device_api_handler(calls):
    """Return a request handler class that grants every request and appends its path to `calls`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(urlsplit(self.path).path)
            grant = json.dumps({"idle": True, "nvidiaIndex": 0, "nvidiaUUID": "GPU-0", "allowToken": "yes"}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(grant)))
            self.end_headers()
            self.wfile.write(grant)

        def log_message(self, *arguments):
            pass

    return Handler


def _patch_worker_for_cpu():
    """Replace the two steps of a forked worker that need a GPU: starting CUDA, and moving the weights there."""
    if torch_hooks := sys.modules.get("spaces.zero.torch"):
        torch_hooks.init = lambda nvidia_uuid: None
        torch_hooks.move = _unpack_weights


def _unpack_weights(callback):
    """Restore the weights, which `spaces` moves to a file at launch and replaces with empty tensors."""
    import torch
    from spaces.zero.torch.patching import tensor_packs

    for pack in tensor_packs:
        with Path(pack.path()).open("rb") as file:
            for template, _, padded_size in chain(*pack.batches):
                values = torch.frombuffer(bytearray(file.read(padded_size)), dtype=template.dtype)
                for placeholder in pack.fakes[template]:
                    placeholder.data = values.as_strided(template.shape, template.stride())


if __name__ == "__main__":
    os.register_at_fork(after_in_child=_patch_worker_for_cpu)
    sys.path[0] = ""  # the app's directory, as when the app is run directly
    runpy.run_path(sys.argv[1], run_name="__main__")
