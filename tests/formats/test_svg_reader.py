from pathlib import Path

import numpy as np
import pytest

from helpers import assert_close, compute_ink_distance, make_random_sketch
from sketchknitter import Sketch, read_sketches, write_sketches

LINE = '<path d="M1 2L3 4" stroke="black"/>'


def make_svg(body, root='viewBox="0 0 100 100" width="210mm" height="210mm"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {root}>{body}</svg>'


def read_svg(text):
    Path("in.SVG").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_sketches("in.SVG")


def test_svg_round_trip_preserves_sketches(rng):
    sketches = [make_random_sketch(rng, category=name) for name in ("cat", "<é>", None)] + [Sketch([[(3, 4)]])]
    for sketch in sketches:
        write_sketches(sketch, "one.svg")
        assert_close(read_sketches("one.svg"), [sketch], 0.01)
    write_sketches(sketches, "sheet.svg")
    assert_close([s.fit_to_side(1) for s in read_sketches("sheet.svg")], [s.fit_to_side(1) for s in sketches], 1e-3)


@pytest.mark.parametrize(
    "extra",
    [
        f'<g style="display:none">{LINE}</g>',
        f'<g visibility="hidden">{LINE}</g><g opacity="0">{LINE}</g>',
        f'<g class="off">{LINE}</g><defs><style>.off {{ display: none }}</style></defs>',
        f"<defs>{LINE}</defs><marker>{LINE}</marker><mask>{LINE}</mask><symbol>{LINE}</symbol><text>hello</text>",
        '<rect width="100%" height="100%" fill="#eee"/><circle r="9" fill="#eee"/>',
        '<path d="M0 0H100V100H0Z" fill="gold"/>',
        '<use id="a" href="#a"/><g id="b"><use href="#b"/></g><path d="M-9 -9H109V109" fill="none" stroke="red"/>',
        '<path d="M9 9L50 50" stroke="red"/><rect width="100" height="100" fill="#eee"/>',
        '<mask id="m"><path d="M0 0H9V9z" fill="#fff" mask="url(#m)"/></mask>'
        '<path d="M50 50L70 90" stroke="red" mask="url(#m)"/>',
        '<path d="M0 0L9 9" fill="none"/><image href="other.png"/>',
        '<path/><path d="M1 2L3" stroke="red"/><path d="junk"/><use href="other.svg#a"/><rect width="-1" height="x"/>',
        f"<style>@font-face {{ src: url(data:font/woff;base64,{'A' * 9_000_000}) }}</style>",
    ],
    ids=lambda value: value[:20],
)
def test_only_visible_lines_are_read(extra):
    assert read_svg(make_svg(extra + LINE)) == [Sketch([[(1, 2), (3, 4)]], "in")]


@pytest.mark.parametrize(
    "circle",
    [
        '<circle cx="50" cy="40" r="20"/>',
        '<g transform="translate(50 40) scale(1 4)"><ellipse rx="20" ry="5"/></g>',
        '<path d="M30 40a20 20 0 0140 0A20 20 0 1130 40z"/>',
        '<defs><circle id="c" r="10"/></defs><use xlink:href="#c" x="25" y="20" transform="scale(2)"/>',
        '<symbol id="s" viewBox="-1 -1 2 2"><circle r="1"/></symbol>'
        '<use href="#s" x="30" y="20" width="40" height="40"/>',
    ],
)
def test_equivalent_circle_markup_yields_the_same_circle(circle):
    angles = np.linspace(0, 2 * np.pi, 500)
    exact = Sketch([np.column_stack([50 + 20 * np.cos(angles), 40 + 20 * np.sin(angles)])])
    (sketch,) = read_svg(make_svg(circle, 'viewBox="-5 -7 200 100" width="3in"'))
    assert len(sketch.strokes) == 1 and compute_ink_distance(sketch, exact) < 0.05


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_result_is_independent_of_text_encoding(encoding):
    assert read_svg(make_svg(f"\r\n<title>é</title>\r\n{LINE}").encode(encoding)) == read_svg(make_svg(LINE))


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "truncated or is not SVG"),
        (make_svg(LINE)[:-9], "truncated"),
        ("<html/>", "not SVG"),
        (make_svg(""), "no visible lines"),
        (make_svg('<image href="photo.png"/>'), "trace"),
        (make_svg(LINE, 'display="none"'), "no visible lines"),
        (make_svg('<path d="M1 2L3 1e999" stroke="red"/>'), "not finite"),
        (make_svg('<path d="M200 200L300 300" stroke="red"/>'), "no visible lines on its page"),
        (make_svg("<g>" * 200 + "</g>" * 200), "nested at most"),
        (
            make_svg(
                '<g id="a0"/>' + "".join(f'<g id="a{n + 1}">' + f'<use href="#a{n}"/>' * 9 + "</g>" for n in range(9))
            ),
            "elements",
        ),
        (make_svg(f'<path id="a" d="M0 0{" 1 1" * 9999}"/>' + '<use href="#a"/>' * 999), "repeated content"),
        (make_svg(f'<path d="M0 0{"c0 9e3 9e3 0 0 0" * 9999}"/>'), "limit on points"),
        ('<!DOCTYPE svg [<!ENTITY x SYSTEM "in.SVG">]><svg>&x;</svg>', "is not SVG"),
    ],
    ids=lambda value: value[-20:],
)
def test_invalid_file_error_has_the_file_name_and_cause(text, expected_message):
    with pytest.raises(ValueError, match=f"in.SVG: .*{expected_message}"):
        read_svg(text)


def test_light_fill_on_dark_or_no_background_is_read_as_a_closed_stroke():
    triangle = Sketch([[(2, 8), (5, 2), (8, 8), (2, 8)]], "in")
    for background in ('<rect width="100" height="100" fill="#123"/>', ""):
        assert read_svg(make_svg(f'{background}<path fill="#fff" d="M2 8L5 2L8 8"/>')) == [triangle]


@pytest.mark.parametrize(
    ("cover", "is_hidden"),
    [
        ('<rect x="20" y="20" width="60" height="60"/>', True),
        ('<rect x="20" y="20" width="60" height="60" fill="url(#opaque)"/>', True),
        ('<path d="M20 50H80" stroke="red" stroke-width="40"/>', True),
        ('<rect x="20" y="20" width="60" height="60" fill="url(#fading)"/>', False),
        ('<rect x="20" y="20" width="60" height="60" fill="url(#hatch)"/>', False),
        ('<rect x="20" y="20" width="60" height="60" fill="gold" style="mix-blend-mode:multiply"/>', False),
        ('<rect x="20" y="20" width="60" height="60" fill-opacity="0.5"/>', False),
        ('<path d="M50 20V80" stroke="red" stroke-width="2"/>', False),
        ('<path d="M49 20h2v60h-2z"/><circle cx="40" cy="50" r="1.5"/>', False),
    ],
)
def test_opaque_areas_occlude_a_line_but_crossing_strokes_do_not(cover, is_hidden):
    paints = (
        '<linearGradient id="stops"><stop/><stop stop-color="red"/></linearGradient><pattern id="hatch"/>'
        '<linearGradient id="opaque" href="#stops"/>'
        '<linearGradient id="fading"><stop/><stop stop-opacity="0"/></linearGradient>'
    )
    (sketch,) = read_svg(make_svg(f'{paints}<path d="M30 50H70" stroke="black"/>{cover}'))
    assert (sketch.strokes[0].tolist() != [[30, 50], [70, 50]]) == is_hidden


@pytest.mark.parametrize(
    ("root", "right_edge"),
    [
        ('viewBox="0 0 100 100"', 100),
        ('viewBox="0 0 100 100" width="200" height="100"', 150),
        ('width="1in" height="1in"', 96),
        ("", 5000),
    ],
)
def test_line_is_clipped_to_the_viewport(root, right_edge):
    (sketch,) = read_svg(make_svg('<path d="M10 10H5000" stroke="black"/>', root))
    np.testing.assert_allclose(sketch.points, [(10, 10), (right_edge, 10)])


def test_curve_point_count_scales_with_its_size():
    small, large = read_svg(make_svg('<path d="M0 0L90 0q1 1 2 0M0 0q45 45 90 0" fill="none" stroke="red"/>'))[
        0
    ].strokes
    assert len(small) < 10 and len(large) > 30


def test_externally_edited_sheet_is_still_split_into_sketches(rng):
    write_sketches([make_random_sketch(rng, 3, category=name) for name in "abcd"], "sheet.svg")
    text = Path("sheet.svg").read_text().replace('<g class="sketch">', '<g><g class="sketch" display="none">', 1)
    sketches = read_svg(text.replace("</svg>", '</g><path d="M380 380h9"/></svg>'))
    assert [(sketch.category, len(sketch.strokes)) for sketch in sketches] == [("b", 3), ("c", 3), ("d", 4)]
