import pytest

from tabwire.schema import title_of


@pytest.mark.parametrize("name", ["draw_circle", "draw-circle", "drawCircle", "DRAW_CIRCLE", "_draw_circle"])
def test_a_name_in_any_style_has_the_same_title(name):
    assert title_of(name) == "Draw circle"


def test_a_given_title_is_kept_and_a_title_is_never_empty():
    assert (title_of("draw_circle", "Add a ZONE"), title_of("__")) == ("Add a ZONE", "__")
