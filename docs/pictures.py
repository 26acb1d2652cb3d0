"""Generate the images in docs/, and the bundled model's card. It needs the `docs` extra."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.formats.png import svg_to_image, to_png
from sketchknitter.formats.style import Style
from sketchknitter.formats.svg import to_svg
from sketchknitter.hub.cards import write_card
from sketchknitter.utils.svg_markup import CELL_SIZE
from sketchknitter_space.app import build_demo, get_server_options
from sketchknitter_train.data import corruptions
from sketchknitter_train.evaluation.everyday import EditChecks
from sketchknitter_train.evaluation.sheets import render_comparison_sheet

DOCS_DIRECTORY = Path(__file__).parent
CATEGORIES = ("cat", "bus", "umbrella", "owl", "sailboat", "butterfly", "bicycle", "spider")
SCENE_TEXT = "a house with a tree, the sun and two birds"


def make_generator() -> torch.Generator:
    return torch.Generator().manual_seed(0)


def save_png(png: bytes, name: str, color_count: int = 8) -> None:
    Image.open(io.BytesIO(png)).convert("RGB").quantize(color_count).save(DOCS_DIRECTORY / name, optimize=True)


def generate_edit_examples(pipe: SketchKnitterPipeline) -> list[Sketch]:
    rng, originals = np.random.default_rng(0), pipe(CATEGORIES, generator=make_generator()).sketches
    erased = [corruptions.erase_ink(sketch, 0.35, rng).to_sketch() for sketch in originals]
    jittered = [corruptions.jitter_points(sketch, 0.03, rng) for sketch in originals]
    prefixes = [sketch.take_prefix(len(sketch.points) // 3) for sketch in originals]
    return [
        *erased,
        *pipe.heal(erased, generator=make_generator()).sketches,
        *jittered,
        *pipe.refine(jittered, generator=make_generator()).sketches,
        *prefixes,
        *pipe.complete(prefixes, CATEGORIES, generator=make_generator()).sketches,
        *pipe.morph(originals[0], originals[3], len(CATEGORIES), generator=make_generator()).sketches,
    ]


def save_check_sheets(pipe: SketchKnitterPipeline) -> None:
    """Save sheets of the evaluation's edit checks, with generated sketches as the doodles."""
    checks = EditChecks(pipe, pipe(CATEGORIES * 3, generator=make_generator()).sketches, seed=0)
    results = checks.check_corners(), checks.check_tremor(), checks.check_pages(), checks.check_morphs()
    for name, result in zip(("corners", "shaky", "pages", "morphs"), results, strict=True):
        _, _, before, after = next(result)
        save_png(render_comparison_sheet(before[:20], after[: 20 if before else 80]), f"{name}.png")


def save_animation(pipe: SketchKnitterPipeline) -> None:
    """Save a GIF of sketches that are drawn stroke by stroke, partly erased and then healed."""
    rng, originals = np.random.default_rng(0), pipe(CATEGORIES[:4], generator=make_generator()).sketches
    erased = [corruptions.erase_ink(sketch, 0.35, rng).to_sketch() for sketch in originals]
    healed = pipe.heal(erased, generator=make_generator()).sketches

    def render_frame(parts: list[Sketch], caption: str) -> Image.Image:
        image = Image.new("L", (len(parts) * CELL_SIZE, CELL_SIZE + 36), "white")
        for index, (part, sketch) in enumerate(zip(parts, originals, strict=True)):
            image.paste(svg_to_image(to_svg([part], Style(smooth=True), frame=sketch)), (index * CELL_SIZE, 0))
        ImageDraw.Draw(image).text((image.width / 2, CELL_SIZE + 14), caption, fill=80, anchor="mm", font_size=24)
        return image.quantize(8)

    def render_progress(starts: list[int], sketches: list[Sketch], count: int, caption: str) -> list[Image.Image]:
        counts = np.linspace(starts, [len(sketch.points) for sketch in sketches], count).round().astype(int)
        return [render_frame(list(map(Sketch.take_prefix, sketches, row)), caption) for row in counts]

    drawing_frames = render_progress([1] * len(originals), originals, 24, "Draw")
    healing_frames = render_progress([len(sketch.points) for sketch in erased], healed, 12, "Heal")
    first, *rest = *drawing_frames, render_frame(erased, "Erase"), *healing_frames
    milliseconds = [80] * (len(drawing_frames) - 1) + [1200, 1200] + [100] * (len(healing_frames) - 1) + [2000]
    first.save(DOCS_DIRECTORY / "animation.gif", save_all=True, append_images=rest, duration=milliseconds, loop=0)


def capture_screenshot(pipe: SketchKnitterPipeline) -> bytes:
    """Return a PNG of the demo after it completes a circle as a cat. The page selects random seeds."""
    url = build_demo(pipe).launch(prevent_thread_lock=True, quiet=True, **get_server_options())[1]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1060, "height": 700}, reduced_motion="reduce")
        page.goto(url)
        page.get_by_role("tab", name="Draw and fix").click()
        box = page.locator("#canvas").bounding_box()
        assert box
        for index, angle in enumerate(np.linspace(0.3, 6.7, 60)):
            x, y = 0.5 - 0.27 * np.sin(angle) + 0.01 * np.sin(3 * angle), 0.54 - 0.24 * np.cos(angle) + 0.003 * angle
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            if not index:
                page.mouse.down()
        page.mouse.up()
        page.get_by_label("It is a").fill("cat")
        page.get_by_role("button", name="Complete").click()
        page.get_by_role("button", name="Candidate 1").click()
        page.wait_for_timeout(1000)
        return page.screenshot()


def plot_fd_curve() -> bytes:
    """Return a PNG plot of FD against generation time, from the table in results.md."""
    _, section = (DOCS_DIRECTORY / "results.md").read_text(encoding="utf-8").split("## Beside sketch-rnn")
    table = re.search(r"(?m)(^\|.*\n)+", section)
    assert table
    header, _, real, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table[0].splitlines())
    fd_column, time_column = header.index("FD"), header.index("Time")
    points = {row[0]: (float(row[time_column].split()[0]), float(row[fd_column].split()[0])) for row in rows}
    figure = Figure((6.4, 3.6), dpi=150, layout="tight")
    axes = figure.add_subplot(xlabel="Milliseconds for 64 cats", ylabel="FD (lower is better)")
    for series in ("leap", "Quadratic", "Shortcut", "sketch-rnn"):
        axes.plot(*zip(*sorted(point for name, point in points.items() if series in name), strict=True), marker="o")
    for name, point in points.items():
        axes.annotate(name, point, (6, -11 if name == "Shortcut" else 4), textcoords="offset points", size=8)
    axes.axhline(baseline := float(real[fd_column].split()[0]), color="grey", linestyle=":")
    axes.annotate(real[0], (0, baseline), (6, -11), textcoords="offset points", size=8, color="grey")
    axes.set(xlim=(0, 1.3 * max(points.values())[0]), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(png := io.BytesIO())
    return png.getvalue()


def main() -> None:
    pipe, card = SketchKnitterPipeline.from_pretrained(), DOCS_DIRECTORY.parent / "hub_cards" / "bundled"
    scene = pipe.generate_scene(SCENE_TEXT, generator=make_generator()).sketches
    save_png(to_png(scene, Style(fill="auto", smooth=True, size=1000)), "scene.png", 64)
    samples = pipe(CATEGORIES, 10, generator=make_generator()).sketches
    save_png(to_png(samples, Style(columns=10, smooth=True), cell=128), "samples.png")
    all_categories = pipe(pipe.categories, generator=make_generator()).sketches
    save_png(to_png(all_categories, Style(columns=15, captions=True, smooth=True), cell=128), "categories.png")
    save_png(to_png(generate_edit_examples(pipe), Style(columns=len(CATEGORIES)), cell=128), "editing.png")
    save_animation(pipe)
    save_check_sheets(pipe)
    save_png(plot_fd_curve(), "curve.png", 64)
    write_card(pipe, card, "", card / "training.json", card / "results.json", license="apache-2.0")
    save_png(capture_screenshot(pipe), "demo.png", 128)


if __name__ == "__main__":
    main()
