"""The SVG reader against a browser, on generated documents."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree

from sketchknitter import read_sketches
from sketchknitter.geometry import densify_sketch

SIDE = 400
SHAPES = (
    '<path d="M{0} {1}Q{2} {3} {4} {5}T{1} {2}S{3} {0} {5} {4}"',
    '<path d="m{0} {1}c9 -20 30 -9 {2} 9s9 20 -20 {3}h-30v-9zl-9 -20"',
    '<path d="M{0} {1}A{2} {3} 30 10{4} {5}L{1} {0}L9"',
    '<rect x="{0}" y="{1}" width="3em" height="15%" ry="9"',
    '<ellipse cx="{0}" cy="{1}" ry="0.25in"',
    '<circle cx="{0}" cy="{1}" r="6%"',
    '<polygon points="{0},{1} {2},{3} {4},{5} 7"',
    '<line x1="{0}" x2="{2}" y2="{3}"',
)
WRAPPERS = (
    '<g transform="translate({0} {1}) rotate({2}) skewX(10)">@</g>',
    '<g transform="rotate({0})" transform-origin="100 25%">@</g>',
    '<g style="transform: rotate(0.1turn) scale(1.2); transform-box: fill-box; transform-origin: center">@</g>',
    '<svg x="{0}" y="{1}" width="90" height="70" viewBox="10 0 90 110" preserveAspectRatio="xMaxYMin slice">@</svg>',
    '<svg x="{0}" y="{1}" width="30%" height="90" viewBox="0 0 100 70" overflow="visible">@</svg>',
    '<defs><g id="ID">@</g></defs><use href="#ID" x="{0}" y="{1}"/>',
    '<symbol id="ID" viewBox="0 0 120 120">@</symbol><use href="#ID" x="{0}" width="150" height="100"/>',
    '<clipPath id="ID"><circle cx="{0}" cy="{1}" r="50"/></clipPath><g clip-path="url(#ID)">@</g>',
    '<switch><g systemLanguage="xx"><path d="M0 0L99 99"/></g><g>@</g><path d="M0 99L99 0"/></switch>',
    '<g font-size="150%">@</g>',
    '<g class="guides">@</g>',
    '<g class="print">@</g>',
    '<g class="wide">@</g>',
    '<g opacity="0">@</g>',
    '<g visibility="hidden">@</g>',
    '@<path d="M{0} 0l1{1} 150" style="stroke:#fff;stroke-width:25"/>',
    '@<circle cx="{0}" cy="{1}" r="30" style="fill:#fed;stroke:#000"/>',
    '@<path d="M3 3H{2}V120H3ZM{0} 9h25v70h-25z" style="fill:#def;stroke:#000" fill-rule="evenodd"/>',
    '@<path d="M3 3H99V120H3ZM{0} 9h15v70h-15zM9 {1}v20h9v-20z" style="fill:#def;stroke:#000"/>',
    '@<g opacity="0.6"><circle cx="{0}" cy="{1}" r="30" style="fill:#fed;stroke:#000"/></g>',
    '<mask id="ID"><rect x="-99" y="-99" width="999" height="999" fill="#fff"/>'
    '<path d="M{0} 0l1{1} 150" stroke="#000" stroke-width="25"/></mask><g mask="url(#ID)">@</g>',
    '<mask id="ID" maskUnits="userSpaceOnUse" x="{0}" y="0" width="60" height="99" style="mask-type:alpha">'
    '<circle cx="{1}" cy="{2}" r="50" fill="#000"/></mask><g style="mask:url(#ID)">@</g>',
    '<mask id="ID" maskContentUnits="objectBoundingBox"><path d="M.{0} -1V2H2V-1z" fill="#fff" stroke="none"/></mask>'
    '<g mask="url(#ID)">@</g>',
    '<linearGradient id="IDg" x2="99" gradientUnits="userSpaceOnUse" gradientTransform="rotate({1})">'
    '<stop offset="0.{0}" stop-color="#fff"/><stop offset="0.{0}"/></linearGradient>'
    '<mask id="ID"><rect x="-99" y="-99" width="999" height="999" fill="url(#IDg)"/></mask><g mask="url(#ID)">@</g>',
    '<radialGradient id="IDg"><stop offset="{0}%" stop-opacity="0"/><stop offset="{0}%" stop-color="#fff"/>'
    '</radialGradient><mask id="ID"><rect x="-9" y="-9" width="1{1}" height="150" fill="url(#IDg)" stroke="none"/>'
    '</mask><g mask="url(#ID)">@</g>',
    '<g transform="translate(2{0} -1{1})">@</g>',
    '<g id="ID">@<use href="#ID" x="{0}"/></g>',
)
STYLE = """<style>@import "none.css"; svg g { fill: none; stroke: var(--ink, black) }
.guides > * { display: none !important }
@media print { .print { display: none } } @media screen and (min-width: 10px) { .wide * { stroke: none } }
[class=shown] { visibility: visible; display: inline } bad!! { stroke: none }</style>"""


def make_document(rng):
    parts = []
    for part in range(5):
        text = rng.choice(SHAPES).format(*rng.integers(20, 100, 6)) + rng.choice(["/>", ' class="shown"/>'])
        for level in range(2):
            wrapper = rng.choice(WRAPPERS).format(*rng.integers(20, 80, 3))
            text = wrapper.replace("ID", f"id{part}{level}").replace("@", text)
        parts.append(text)
    body = f'{STYLE}<path d="M290 290h5" stroke="black"/><g>{"".join(parts)}</g>'
    size = f'width="{SIDE}" height="{SIDE}" viewBox="-100 -100 {SIDE} {SIDE}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{body}</svg>'


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(viewport={"width": SIDE, "height": SIDE})
    yield page
    page.close()


@pytest.mark.parametrize("seed", range(48))
def test_parsed_strokes_match_chromium_rendering(tab, tmp_path, seed):
    (path := tmp_path / "in.svg").write_text(make_document(np.random.default_rng(seed)))
    tab.goto(path.as_uri())
    rendered_points = np.argwhere(np.asarray(Image.open(io.BytesIO(tab.screenshot())).convert("L")).T < 215) + 0.5
    parsed_points = densify_sketch(read_sketches(path)[0], 0.5)[0].points + 100
    assert (KDTree(parsed_points).query(rendered_points)[0] < 2.5).mean() > 0.98
    assert (KDTree(rendered_points).query(parsed_points)[0] < 2).mean() > 0.98
