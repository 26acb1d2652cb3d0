"""Formats other than Quick, Draw!'s, and image options."""

import csv
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import svgelements
from PIL import Image
from shapely import LineString

from helpers import assert_close, compute_ink_distance, make_random_sketch, make_shape
from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter.formats import npz


def make_npz(**splits):
    np.savez(file := io.BytesIO(), **splits)
    return file.getvalue()


def make_pickled_npz(pickled):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|O", "fortran_order": False, "shape": (1,)})
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("train.npy", header.getvalue() + pickled)
    return file.getvalue()


@pytest.mark.parametrize("suffix", [".npz", ".excalidraw", ".ndjson", ".svg"])
def test_round_trip_keeps_every_stroke_and_point(rng, suffix):
    sketches = [make_random_sketch(rng, strokes=4, category="café") for _ in range(12)]
    for sketch in [*sketches, sketches[0].fit_to_side(0.37), sketches[1].fit_to_side(1e6)]:
        write_sketches(sketch, f"café{suffix.upper()}")
        assert_close(read_sketches(f"café{suffix.upper()}"), [sketch], 1e-4 * sketch.compute_bounds()[1])
    write_sketches(iter(sketches), f"café{suffix}")
    assert_close([s.fit_to_side(1) for s in read_sketches(f"café{suffix}")], [s.fit_to_side(1) for s in sketches], 1e-3)


def test_npz_matches_the_sketch_rnn_format():
    write_sketches([Sketch([[(1, 2), (4, 6)], [(0, 0)]])] * 2, "out.npz")
    data = np.load("out.npz", encoding="latin1", allow_pickle=True)
    assert [len(data[split]) for split in ("train", "valid", "test")] == [2, 0, 0]
    assert data["train"][1].dtype == np.int16 and data["train"][1].tolist() == [[1, 2, 0], [3, 4, 1], [-4, -6, 1]]


def test_stroke_5_and_old_pickles_are_read():
    expected = [Sketch([[(1, 2), (4, 6)], [(0, 0)]], "cat")]
    padded = [[1, 2, 1, 0, 0], [3, 4, 0, 1, 0], [-4, -6, 0, 1, 0], [0, 0, 0, 0, 1], [0, 0, 0, 0, 1]]
    Path("cat.full.npz").write_bytes(make_npz(valid=np.array([padded], np.float32)))
    assert read_sketches("cat.full.npz", split="valid") == expected
    drawings = np.empty(1, object)
    drawings[0] = np.asfortranarray(expected[0].to_stroke3().astype(">i2"))
    Path("cat.npz").write_bytes(make_pickled_npz(pickle.dumps(drawings, protocol=2)))
    assert read_sketches("cat.npz") == expected


def test_npz_pickle_executes_no_code():
    class UnsafePayload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    Path("a.npz").write_bytes(make_pickled_npz(pickle.dumps(UnsafePayload())))
    with pytest.raises(ValueError, match=r"a\.npz: .*mkdir, and only arrays"):
        read_sketches("a.npz")
    assert not Path("ran").exists()


def test_npz_over_the_size_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(npz, "MAX_BYTES", 1000)
    Path("a.npz").write_bytes(make_npz(train=np.zeros((9, 99, 3))))
    with pytest.raises(ValueError, match="larger than the limit"):
        read_sketches("a.npz")
    Path("a.npz").write_bytes(make_pickled_npz(pickle.dumps(np.fromiter([np.zeros((9, 3))] * 99, object), protocol=4)))
    with pytest.raises(ValueError, match="more than the limit"):
        read_sketches("a.npz")


@pytest.mark.parametrize("separator", ",;\t")
def test_csv_and_json_yield_equal_sketches(separator):
    drawing = [[[1, 2.5], [3, 4], [0, 9]]]
    with Path("a.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [
            ["key_id", "Drawing", "word"],
            [],
            [1, json.dumps(drawing), "é; x"],
            [2, json.dumps(drawing), ""],
            [""] * 3,
        ]
        csv.writer(file, delimiter=separator).writerows(rows)
    Path("a.json").write_text(json.dumps([{"word": "é; x", "drawing": drawing}, {"drawing": drawing}]), "utf-8-sig")
    expected = [Sketch([[(1, 3), (2.5, 4)]], name) for name in ("é; x", "a")]
    assert read_sketches("a.csv") == read_sketches("a.json") == expected


def test_excalidraw_dot_is_written_with_two_points():
    dot = Sketch([[(3, 4)]], "star")
    write_sketches(dot, "a.excalidraw")
    assert json.loads(Path("a.excalidraw").read_text())["elements"][0]["points"] == [[0, 0], [0, 0]]
    assert read_sketches("a.excalidraw") == [dot]


def test_excalidraw_shapes_are_translated_and_rotated():
    elements = [
        {"type": "rectangle", "x": 10, "y": 10, "width": 4, "height": 2, "angle": np.pi / 2},
        {"type": "freedraw", "x": 1, "y": 1, "points": [[0, 0], [2, 3]], "customData": None},
        {"type": "line", "x": 0, "y": 0, "points": [[0, 0], [9, 9]], "isDeleted": True},
        {"type": "text", "x": 0, "y": 0},
    ]
    Path("a.json").write_text(json.dumps({"type": "excalidraw", "elements": elements}))
    assert_close(
        read_sketches("a.json"), [Sketch([[(13, 9), (13, 13), (11, 13), (11, 9), (13, 9)], [(1, 1), (3, 4)]], "a")]
    )


def test_missing_category_is_inferred_from_the_path():
    for name in (
        "all/owl/a.svg",
        "all/owl/b.excalidraw",
        "all/bus_012.svg",
        "all/bus (2).svg",
        "all/07.svg",
        "all/x/cat.npz",
    ):
        write_sketches(Sketch([[(0, 0), (1, 1)]]), name)
    assert [sketch.category for sketch in read_sketches("all")] == ["all", "bus", "bus", "owl", "owl", "cat"]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.PNG", b"", "is not a PNG"),
        ("a.npz", b"", "not a sketch-rnn file"),
        ("a.npz", make_npz(train=np.zeros((2, 4, 3)))[:-30], "truncated"),
        ("a.npz", make_npz(images=np.zeros(2)), "no split 'train', only .'images'"),
        ("a.npz", make_npz(train=np.zeros((2, 784))), "record 1 is not rows"),
        ("a.csv", b"", "holds no drawings"),
        ("a.csv", b"a,b\n1,2", 'no "drawing" column'),
        ("a.csv", b'drawing,word\n"[]",a\n"[[[1', "record 2 is truncated"),
        ("a.json", b'[{"drawing": []}, 3]', 'record 2 has no "drawing"'),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.excalidraw", b"[]", "not an Excalidraw scene"),
        ("a.excalidraw", b'{"elements": [{"type": "line"}]}', "element 1"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_invalid_file_error_has_the_file_name_and_cause(name, content, expected_message):
    Path(name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}: .*{expected_message}"):
        read_sketches(name)


@pytest.mark.parametrize("count", [1, 7])
def test_plotter_page_has_the_requested_size_and_a_margin(rng, count):
    write_sketches([make_shape("circle", rng) for _ in range(count)], "out.svg", page="A4")
    document = svgelements.SVG.parse("out.svg", ppi=25.4)
    assert (document.width, document.height) == pytest.approx((210, 297), abs=0.01)
    left, top, right, bottom = document.bbox()
    assert left > 10 and top > 10 and right < 200 and bottom < 287 and right - left > 150


def test_smoothing_rounds_a_polygon_and_keeps_corners():
    angles = np.linspace(0, 2 * np.pi, 13)
    polygon, circle = (
        Sketch([100 * np.column_stack([np.cos(t), np.sin(t)])]) for t in (angles, np.linspace(0, 2 * np.pi, 400))
    )
    square = Sketch([[(0, 0), (9, 0), (9, 9), (0, 9), (0, 9)], [(4, 4)]])
    write_sketches(polygon, "round.svg", smooth=True)
    write_sketches(square, "square.svg", smooth=True, animate=True)
    assert compute_ink_distance(read_sketches("round.svg")[0], circle) < 0.7 * compute_ink_distance(polygon, circle)
    assert compute_ink_distance(read_sketches("square.svg")[0], square) < 0.01


def read_smoothed_strokes(*strokes):
    write_sketches(Sketch(strokes), "smooth.svg", smooth=True)
    return read_sketches("smooth.svg")[0].strokes


@pytest.mark.parametrize(
    "stroke",
    [
        [(0, 255), (0, 100), (100, 0), (200, 100), (200, 255), (0, 255)],
        [(0, 0), (128, 90), (255, 0), (255, 160), (0, 160), (0, 0), (255, 0)],
        [(50, 255), (128, 0), (205, 255), (0, 95), (255, 95), (50, 255)],
        [(0, 60), (20, 0), (50, 55), (205, 55), (235, 0), (255, 60)],
    ],
    ids=["house", "envelope", "star", "ears"],
)
def test_smoothing_leaves_straight_sides_between_corners(stroke):
    assert LineString(*read_smoothed_strokes(stroke)).hausdorff_distance(LineString(stroke)) < 0.05


def test_smoothing_turns_a_small_four_point_loop_into_a_circle():
    _, eye = read_smoothed_strokes([(-128, 0), (127, 0)], [(6, 0), (0, 6), (-6, 0), (0, -6), (6, 0)])
    np.testing.assert_allclose(np.hypot(*eye.T), 6, atol=0.05)


def test_smoothing_has_bounded_deviation_and_no_self_intersections(rng):
    for _ in range(200):
        # Each step goes to the right, so the line does not cross itself. The steps have very different lengths.
        steps = np.column_stack([rng.uniform(0.3, 1, 9), rng.uniform(-1, 1, 9)]) * 10 ** rng.uniform(0, 2, (9, 1))
        (stroke,) = Sketch([steps.cumsum(0)]).fit_to_side(255).strokes
        curve = LineString(*read_smoothed_strokes(stroke))
        assert curve.is_simple and curve.hausdorff_distance(LineString(stroke)) < 0.012 * 255


def test_smoothing_keeps_dots_and_lines_that_double_back():
    dot, line = read_smoothed_strokes([(5, 5)] * 3, [(0, 0), (9, 0), (9, 0), (0, 0)])
    assert dot.tolist() == [[5, 5]] and np.ptp(line, axis=0) == pytest.approx((9, 0))


def test_single_sketch_gif_animates_its_strokes(rng):
    write_sketches(make_shape("circle", rng), "out.gif")
    gif, dark_pixel_counts = Image.open("out.gif"), []
    for frame in range(gif.n_frames):
        gif.seek(frame)
        dark_pixel_counts.append((np.asarray(gif.convert("L")) < 128).sum())
    assert len(dark_pixel_counts) > 9 and dark_pixel_counts == sorted(dark_pixel_counts)
    assert dark_pixel_counts[0] < dark_pixel_counts[-1] / 2


def test_convert_writes_sheets_and_leaves_files_unchanged_on_failure(script, rng):
    write_sketches([make_random_sketch(rng, category="<a>") for _ in range(6)], "in.ndjson")
    assert (
        script("sketchknitter", "convert", "in.ndjson", "-o", "out.png", "--columns", 2, "--first", 5, "--captions")
        is None
    )
    assert Image.open("out.png").size == (512, 768)
    assert script("sketchknitter", "convert", "in.ndjson", "-o", "out.pdf", "--page", "100x50") is None
    assert Path("out.pdf").read_bytes().startswith(b"%PDF")
    assert "no option 'page'" in script("sketchknitter", "convert", "in.ndjson", "-o", "out.npz", "--page", "a4")
    assert "page must be" in script("sketchknitter", "convert", "in.ndjson", "-o", "out.svg", "--page", "big")
    Path("in.ndjson").write_bytes(truncated := Path("in.ndjson").read_bytes()[:-9])
    assert "line 6" in script("sketchknitter", "convert", "in.ndjson", "-o", "out.ndjson")
    assert Path("in.ndjson").read_bytes() == truncated and len(list(Path().iterdir())) == 3


def test_excalidraw_library_reads_curves_pressures_and_arrowheads_and_skips_invisible_shapes():
    def make_element(element_type, points, **style):
        return {"type": element_type, "x": 0, "y": 0, "width": 9, "height": 9, "points": points, **style}

    items = {
        "curve": [make_element("line", [(0, 0), (40, 40), (80, 0)], roundness={"type": 2})],
        "pressed": [
            make_element("freedraw", [(0, 0), (5, 5, 0.4)]),
            make_element("ellipse", None, strokeColor="transparent"),
        ],
        "arrow": [make_element("arrow", [(0, 0), (100, 0)])],
    }
    library = {"libraryItems": [{"name": name, "elements": elements} for name, elements in items.items()]}
    Path("in.excalidrawlib").write_text(json.dumps(library))
    curve, pressed, arrow = read_sketches("in.excalidrawlib")
    np.testing.assert_allclose(curve.points[::8], [(0, 0), (17.5, 22.5), (40, 40), (62.5, 22.5), (80, 0)])
    assert pressed == Sketch([[(0, 0), (5, 5)]], "pressed")
    np.testing.assert_allclose(np.abs(arrow.strokes[1]), [(76.5, 8.55), (100, 0), (76.5, 8.55)], atol=0.01)


@pytest.mark.parametrize("before", ["sep=;\n", "My drawings, 2 of them\n\n", "\ufeffsep=;\r\nTitle;\r\n"])
def test_csv_may_start_with_a_title_or_excels_separator(before):
    Path("in.csv").write_text(f'{before}word;drawing\nowl;"[[[0,4],[2,3]]]"\n', encoding="utf-8", newline="")
    assert read_sketches("in.csv") == [Sketch([[(0, 2), (4, 3)]], "owl")]


def test_code_named_files_share_a_category_and_symlinked_directories_are_read():
    for name in ("kanji/04a1", "kanji/04af", "kanji/05b0c", "kanji/face", "kanji/0512", "kanji/owl_12", "far/1"):
        write_sketches(Sketch([[(0, 0), (1, 1)]]), f"{name}.svg")
    Path("kanji/bus").symlink_to("../far")
    Path("far/loop").symlink_to("../kanji")
    assert [sketch.category for sketch in read_sketches("kanji")] == ["kanji"] * 4 + ["bus", "kanji", "owl"]
