"""The `sketchknitter` command. torch is imported only by the commands that need it."""

from sketchknitter.cli.converting import convert
from sketchknitter.cli.editing import complete, heal, morph, recognize, refine
from sketchknitter.cli.generating import export, generate, list_categories
from sketchknitter.cli.scenes import scene
from sketchknitter.cli.varying import vary
from sketchknitter.utils.console import create_app, run_app

app = create_app("Vector sketches by diffusion.")
for command in (generate, scene, vary, heal, refine, complete, morph, recognize, convert, export):
    app.command()(command)
app.command("categories")(list_categories)


def main() -> None:
    run_app(app)
