import pytest

from sketchknitter import Sketch, write_sketches
from sketchknitter.categories import UnknownCategoryError
from sketchknitter.errors import SketchFileError
from sketchknitter.templates import is_mirrorable, list_template_names, load_templates

TRIANGLE = Sketch([[(0, 0), (9, 0), (4, 7), (0, 0)]])


@pytest.fixture
def user_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "templates").mkdir()
    monkeypatch.setenv("SKETCHKNITTER_TEMPLATES", str(directory))
    return directory


def test_each_bundled_name_has_three_different_templates_and_is_not_learned(bundled, user_directory):
    names = list_template_names()
    assert names == bundled.template_categories
    for name in names:
        templates = load_templates(name)
        assert len(templates) == len({one.fit_to_side(1).points.round(2).tobytes() for one in templates}) == 3, name
        assert all(one.category == name and one.from_template for one in templates)


def test_a_users_files_add_names_and_replace_bundled_ones(user_directory):
    for file_name in ("Paper_Boat-1.svg", "paper boat-2.SVG", "heart.svg", ".hidden.svg", "-1.svg", "notes.ndjson"):
        write_sketches(TRIANGLE, user_directory / file_name)
    (user_directory / "directory.svg").mkdir()
    assert {"paper boat", "directory", "notes", ".hidden", ""} & set(list_template_names()) == {"paper boat"}
    assert [len(load_templates(name)) for name in ("Paper_Boat", "heart")] == [2, 1]
    assert [is_mirrorable(name) for name in ("heart", "music note", "rocket")] == [False, False, True]
    with pytest.raises(UnknownCategoryError, match="paper boat"):
        load_templates("paper moat")


def test_a_changed_file_is_read_again(user_directory):
    write_sketches(TRIANGLE, path := user_directory / "thing.svg")
    assert len(load_templates("thing")[0].strokes) == 1
    write_sketches(Sketch([*TRIANGLE.strokes, [(20, 0), (20, 9)]]), path)
    assert len(load_templates("thing")[0].strokes) == 2


def test_learned_categories_take_precedence(tiny, user_directory):
    write_sketches(TRIANGLE, user_directory / "Alarm_Clock.svg")
    assert "alarm clock" not in tiny.template_categories
    assert not tiny("alarm clock").sketches[0].from_template
    assert {"heart", "rocket"}.isdisjoint(list_template_names(["Heart", "rockets"]))


def test_an_invalid_file_fails_only_its_own_request(tiny, user_directory):
    (user_directory / "gizmo.svg").write_text("<svg")
    write_sketches(TRIANGLE, user_directory / "tent.svg")
    assert [sketch.from_template for sketch in tiny(["cat", "heart", "tent"]).sketches] == [False, True, True]
    with pytest.raises(SketchFileError, match=r"gizmo\.svg"):
        tiny("gizmo")


def test_a_missing_directory_is_reported(user_directory):
    user_directory.rmdir()
    with pytest.warns(UserWarning, match="template directory .* is ignored"):
        assert "heart" in list_template_names()
