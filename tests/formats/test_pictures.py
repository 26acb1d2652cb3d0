"""Fills, backgrounds, lettering, scenes, animations and name patterns."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import svgelements
from PIL import Image, ImageSequence

from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter.cli.output import Output
from sketchknitter.formats._picture.palette import CATEGORY_COLORS
from sketchknitter.formats.style import Style
from sketchknitter.sketch import ScenePlacement
from sketchknitter.templates import list_template_names

WHITE = (255, 255, 255, 255)


def make_square(category="apple", left=0, top=0, **attributes):
    sketch = Sketch([np.array([(0, 0), (40, 0), (40, 40), (0, 40), (0, 0)]) + np.array([left, top])], category)
    for name, value in attributes.items():
        setattr(sketch, name, value)
    return sketch


def make_scene():
    back, front = Sketch([[(50, 30), (50, 10), (10, 10), (10, 50), (30, 50)]], "house"), make_square("apple", 30, 30)
    back.scene = ScenePlacement((200, 100), make_square("house", 10, 10))
    front.scene = ScenePlacement((200, 100), make_square("apple", 30, 30))
    return [back, front]


def render_image(sketches, **options):
    write_sketches(sketches, "out.png", **options)
    return Image.open("out.png").convert("RGBA")


def read_frames(path):
    """Return ([RGBA pixels], [milliseconds])."""
    frames = ImageSequence.all_frames(Image.open(path))
    return [np.asarray(frame.convert("RGBA")) for frame in frames], [frame.info["duration"] for frame in frames]


def test_fill_precedence():
    def get_centre(sketch, **options):
        return render_image(sketch, size=32, **options).getpixel((16, 16))

    blue = make_square(color="blue")
    red, green, _, _ = get_centre(make_square(), fill="auto")
    assert red > green + 80
    assert get_centre(make_square()) == get_centre(blue, fill="none") == WHITE
    assert np.argmax(get_centre(blue)[:3]) == 2 and get_centre(blue, fill="auto") == get_centre(blue)
    assert get_centre(blue, fill="#102030") == (16, 32, 48, 255)
    assert get_centre(make_square("gizmo"), fill="auto") == get_centre(make_square("Gizmo"), fill="auto") != WHITE


def test_every_bundled_name_has_a_color():
    from sketchknitter.cli.model import LazyModel

    assert {name.lower() for name in (*LazyModel(None).categories, *list_template_names())} <= set(CATEGORY_COLORS)


def test_bare_lines_show_their_color():
    pixels = np.asarray(render_image(Sketch([[(0, 0), (9, 9)]]), fill="red"))
    assert (pixels == (255, 0, 0, 255)).all(2).sum() > 1000


def test_backgrounds():
    sticker = render_image(make_square(), fill="auto", background="transparent")
    assert sticker.getpixel((0, 0))[3] == 0 and sticker.getpixel((128, 128))[3] == 255
    pixels = np.asarray(render_image(make_scene(), background="navy", title="Hi", size=333))
    assert (pixels[[0, -1]] == (0, 0, 128, 255)).all() and (pixels[:, [0, -1]] == (0, 0, 128, 255)).all()
    for options in ({"color": "white"}, {"background": "black"}):
        darkest, lightest = render_image(make_square(), **options).convert("L").getextrema()
        assert darkest < 60 and lightest == 255


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fill": '"><x'}, "fill must be none, auto, a name"),
        ({"background": "clear"}, "background must be transparent"),
        ({"color": "white", "background": "#fff"}, "not visible"),
        ({"duration": 0}, "duration must be from"),
        ({"duration": float("nan")}, "duration must be from"),
        ({"title": "a" * 501}, "title length 501"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        write_sketches(make_square(), "out.svg", **options)


@pytest.mark.parametrize("options", [{}, {"color": "white"}, {"background": "pink", "page": "a4"}, {"duration": 1}])
@pytest.mark.parametrize("sketches", [[make_square()], [make_square(), make_square("sun")], make_scene()])
def test_decorations_are_not_read_back(sketches, options):
    write_sketches(sketches, "out.svg", fill="auto", captions=True, title="<Hi & bye>", **options)
    for result, expected in zip(read_sketches("out.svg"), sketches, strict=True):
        assert result.category == expected.category
        np.testing.assert_allclose(result.fit_to_side(1).points, expected.fit_to_side(1).points, atol=1e-3)


def test_plotter_gets_ink_and_title_in_one_layer_without_fills():
    write_sketches(make_scene(), "out.svg", fill="auto", background="ivory", title="H", page="a4")
    document = svgelements.SVG.parse("out.svg")  # vpype's parser. vpype skips the shapes that are hidden
    background, layer = (
        [shape for shape in group.select() if isinstance(shape, svgelements.Shape)]
        for group in document
        if isinstance(group, svgelements.Group)
    )
    assert [shape.values.get("visibility") for shape in background] == ["hidden"]
    assert [shape.values.get("visibility") for shape in layer] == ["hidden", None, "hidden", None, None]
    assert document.width > document.height


@pytest.mark.parametrize("text", ["W" * 120, "many words in a row " * 9, "¿Ñandú, Ångström? Ёж, ψάρι", "猫" * 40])
@pytest.mark.filterwarnings("ignore:the single-stroke font lacks")
def test_lettering_stays_inside_the_image(text):
    is_ink = np.asarray(render_image(make_square(text), captions=True, title=text).convert("L")) < 240
    assert is_ink[:50].any() and is_ink[-36:].any()
    assert not is_ink[[0, -1]].any() and not is_ink[:, [0, -1]].any()


def test_only_characters_without_glyphs_become_text():
    write_sketches(make_square(), "out.svg", title="Zoë mañana Łódź Йэ ά")
    assert "<text" not in Path("out.svg").read_text(encoding="utf-8")
    with pytest.warns(UserWarning, match="lacks '猫'"):
        write_sketches(make_square(), "out.svg", title="<猫>")
    assert [element.text for element in ElementTree.parse("out.svg").iterfind(".//{*}text")] == ["<猫>"]


def test_scene_keeps_coordinates_and_paint_order():
    scene = make_scene()
    image = render_image(scene, fill="auto", size=200)
    assert image.size == (200, 100)
    assert image.getpixel((40, 40)) == image.getpixel((60, 60)) != image.getpixel((15, 45)) != WHITE
    for path in ("out.svg", "out.excalidraw"):
        write_sketches(scene, path)
        assert read_sketches(path) == scene
    write_sketches(scene, "{category}.ndjson")
    assert read_sketches("house.ndjson") == [scene[0].scene.unclipped]


def test_svg_scene_is_drawn_in_turn_within_duration():
    write_sketches(make_scene(), "out.svg", fill="auto", duration=6)
    timings = np.array(re.findall(r"([\d.]+)s linear ([\d.]+)s", Path("out.svg").read_text()), dtype=float)
    assert timings.sum(1).tolist() == pytest.approx([3, 2.55, 6, 5.55])


@pytest.mark.parametrize("background", [None, "transparent"])
def test_gif_draws_sketches_in_turn(background):
    options = {"size": 64, "fill": "auto", "background": background}
    write_sketches([make_square(), make_square("sun")], "out.gif", duration=1.5, **options)
    frames, milliseconds = read_frames("out.gif")
    assert sum(milliseconds) == 1500
    for half, category in zip(np.split(np.array(frames), 2), ("apple", "sun"), strict=True):
        ink_counts = ((half[..., 3] > 0) & (half[..., 2] < 200)).sum((1, 2))
        assert (np.diff(ink_counts) > 0).all()
        assert tuple(half[-1, 32, 32]) == render_image(make_square(category), **options).getpixel((32, 32))


def test_morph_gif_rests_on_both_ends():
    sketches = [Sketch([[(0, 0), (9, height)]]) for height in (0, 3, 6, 9)]
    sketches[1].is_frame = True
    write_sketches(sketches, "frames.ndjson")
    write_sketches(read_sketches("frames.ndjson"), "out.gif", size=32)
    assert read_frames("out.gif")[1] == [900, 100, 100, 900]
    write_sketches(sketches + sketches[-2:0:-1], "out.gif", size=32)
    assert read_frames("out.gif")[1] == [900, 100, 100, 900, 100, 100]


def test_name_pattern_gives_distinct_plain_names():
    categories = ["cat", "Cat", "cat-2", "AC/DC", "..", None, "{index}", "nul", "é" * 300]
    write_sketches(map(make_square, categories), "out/{category}.ndjson")
    stems = {"cat", "Cat-2", "cat-2-2", "AC_DC", "sketch", "sketch-2", "{index}", "_nul", "é" * 50}
    assert {path.stem for path in Path("out").iterdir()} == stems
    write_sketches([make_square()] * 2, "{category}/{other}-{index:02}.svg")
    assert sorted(path.name for path in Path("apple").iterdir()) == ["{other}-01.svg", "{other}-02.svg"]


def test_name_pattern_protects_inputs():
    write_sketches([make_square("sun"), make_square()], "in/apple.ndjson")
    output = Output(Path("in/{category}.ndjson"), Style(), None)
    output.protect_inputs([Path("in")])
    with pytest.raises(ValueError, match="is an input"):
        output.write_file(read_sketches("in"))
    assert len(read_sketches("in")) == 2


def test_template_provenance_is_written(capsys):
    sketches = [make_square("heart", from_template=True, color="red"), make_square()]
    Output(Path("out.svg"), Style(), None).write_file(sketches)
    assert capsys.readouterr().err == "Wrote out.svg: heart (from a template), apple\n"
    assert Path("out.svg").read_text().count("from a template") == 1
    write_sketches(sketches, "out.ndjson")
    assert [(one.from_template, one.color) for one in read_sketches("out.ndjson")] == [(True, "red"), (False, None)]
