"""No report is cut off in a 390 px viewport, even with long names."""

import polars as pl
import pytest
from synthetic import generate_labeled_authors

import lookalike

LONG_NAME = "Sozialdemokratische Partei Deutschlands, Landesgruppe"
LIST_CLIPPED_ELEMENTS = """() => {
    document.querySelectorAll("details").forEach(element => element.open = true);
    const isOutside = (element, parent) => {
        const [inner, outer] = [element, parent].map(each => each.getBoundingClientRect());
        return inner.left < outer.left - 1 || inner.right > outer.right + 1;
    };
    return [...document.querySelectorAll("tbody :is(th, td), p, h2, h3, pre, svg, text")]
        .filter(element => isOutside(element, element.ownerSVGElement ?? document.body)
            || (element.matches("td") && element.scrollWidth > element.clientWidth + 1))
        .map(element => element.textContent);
}"""


@pytest.fixture(scope="module")
def posts():
    posts, labels = generate_labeled_authors(70)
    index = pl.int_range(pl.len())
    labels = labels.with_columns(party=pl.format(f"{LONG_NAME} {{}}", index % 7))
    return posts.join(labels, "author").with_columns(pl.col("author") + "_" * 40)


@pytest.mark.parametrize("operation", ["evaluate", "analyze", "explain", "audience"])
def test_report_fits_narrow_viewport(operation, posts, browser):
    options = {"target": ["party", "age"], "folds": 2, "settings": {"prior": "none"}}
    run = {
        "evaluate": lambda: lookalike.evaluate(posts, **options),
        "analyze": lambda: lookalike.analyze(
            posts, target="drink", covariates="age", examples=True
        ),
        "explain": lambda: lookalike.ready("en").explain(posts.head(12)),
        "audience": lambda: lookalike.ready("en").audience(posts, by="party"),
    }[operation]
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.set_content(run().to_html())
        assert page.evaluate(LIST_CLIPPED_ELEMENTS) == []
