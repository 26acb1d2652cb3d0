import ast
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from helpers import ROOT, write_shapes
from local_hub import serve_local_hub


@pytest.mark.slow
def test_the_wheel_holds_three_packages_and_publishes_and_draws_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    packages = {path.name for path in Path("site").iterdir() if path.suffix != ".dist-info"}
    assert packages == {"sketchknitter", "sketchknitter_space", "sketchknitter_train"}
    assert sum(file.stat().st_size for file in Path("site").rglob("*.safetensors")) < 30e6
    code = (
        "import sketchknitter as s, sketchknitter_train.data.download, sketchknitter_train.evaluation.features;"
        "assert 'site' in s.__file__;"
        "import sketchknitter.hub.cards as h; assert 'site' in str(h.TEMPLATE_DIRECTORY);"
        "s.SketchKnitterPipeline.from_pretrained().push_to_hub('me/mine');"
        "print(s.SketchKnitterPipeline.from_pretrained('me/mine')('cat').sketches[0].to_svg())"
    )
    with serve_local_hub(tmp_path / "home") as server:
        env = server.env | {"PYTHONPATH": str(tmp_path / "site")}
        assert "<path" in subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert b"CC BY 4.0" in server.repos["me/mine"].commits[0]["README.md"]
    offline = "from sketchknitter import *; print(SketchKnitterPipeline.from_pretrained('me/mine').categories[0])"
    assert subprocess.check_output([sys.executable, "-c", offline], env=env | {"HF_HUB_OFFLINE": "1"}).strip()
    # The scorer is not in the wheel, so the clone's script has to find its own beside an installed package.
    write_shapes(Path("data/train"), 70)
    write_shapes(Path("data/test"), 20, seed=1)
    options = ["--data", "data", "--samples", "data/test", "--count", "20", "--quick", "--output", "out"]
    subprocess.run([sys.executable, ROOT / "train/evaluate.py", *options], env=env, check=True)
    assert "Real drawings" in Path("out/results.md").read_text()


# A module may import from its own package and from lower layers only. Packages on one line do not import each other.
LAYERS = [
    "errors",
    "utils",
    "categories sketch",
    "geometry",
    "ruling",
    "codec raster schedules formats prompts",
    "models templates",
    "scheduler",
    "backends",
    "sampling",
    "outputs",
    "editing hub variations",
    "export scenes",
    "pipeline",
    "cli __init__",
    "__main__",
]


def test_packages_import_only_from_lower_layers():
    """Imports inside functions and for type checking count too."""
    package = ROOT / "pipeline/sketchknitter"
    levels = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
    violations = set()
    for file in set(package.rglob("*.py")) - set(package.glob("weights/**/*.py")):
        importer = file.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            modules = (
                [alias.name for alias in node.names] if isinstance(node, ast.Import) else [getattr(node, "module", "")]
            )
            for top, imported, *_ in (f"{module}.__init__".split(".") for module in modules):
                if top == "sketchknitter" and imported != importer and levels[imported] >= levels[importer]:
                    violations.add(f"{file.relative_to(package)} imports {imported}")
                if top in ("sketchknitter_train", "sketchknitter_space"):
                    violations.add(f"{file.relative_to(package)} imports {top}")
    assert not violations
