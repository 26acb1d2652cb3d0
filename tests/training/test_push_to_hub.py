from helpers import ROOT
from local_hub import run_python


def test_finished_run_uploads_its_model_and_not_its_checkpoints(hub_server, shapes):
    options = ["--preset", "small", "--data", shapes, "--steps", 2, "--threads", 1, "--push-to-hub", "me/shapes"]
    run_python(hub_server, ROOT / "train/train_unet.py", *options)
    (files,) = hub_server.repos["me/shapes"].commits
    assert hub_server.repos["me/shapes"].create_request["visibility"] == "private"
    assert not any(name.startswith(("checkpoints", "logs")) for name in files)
    assert "| step | 2 |" in files["README.md"].decode() and str(shapes) not in files["README.md"].decode()
