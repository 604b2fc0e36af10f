"""Methods paragraphs state what was run, and list exactly what they cite."""

import re
import tomllib
from pathlib import Path

import pytest
from lxml import html

import lookalike
from lookalike.analysis.methods import references
from lookalike.analysis.methods.models import describe_method
from lookalike.analysis.methods.references import MethodsParagraph, cite, cite_resources
from lookalike.features.lexicons.catalog import CATALOG
from lookalike.models.registry import METHODS


def list_keys(paragraph):
    return set(re.findall(r"^@\w+\{(\w+),", paragraph.bibtex, re.MULTILINE))


def test_paragraph_lists_only_cited_works():
    paragraph = MethodsParagraph.from_sentences(
        [f"See {cite('breiman2001', 'bi2020', 'lee1999')}."]
    )
    assert paragraph.text.endswith("See (Breiman, 2001; Bi et al., 2020; Lee & Seung, 1999).")
    assert list_keys(paragraph) == {"lookalike", "breiman2001", "bi2020", "lee1999"}
    assert "Breiman, Leo (2001). Random Forests. Machine Learning, 45, 5–32." in repr(paragraph)
    assert f"note = {{Version {lookalike.__version__}}}," in paragraph.bibtex


def test_every_entry_is_parsed_and_has_a_distinct_citation():
    source = Path(references.__file__).with_name("references.bib").read_text(encoding="utf-8")
    entries = references.load_references()
    assert len(entries) == source.count("\n@")
    for key, entry in entries.items():
        assert list_keys(MethodsParagraph(cite(key))) == {key}
        assert entry.format_bibtex().count("{") == entry.format_bibtex().count("}")


def test_every_lexicon_and_method_has_a_reference():
    for entry, cited in zip(CATALOG.values(), cite_resources(CATALOG), strict=True):
        surname, year = re.match(r"(\w+).*?(\d{4})", entry.citation).groups()
        assert re.search(rf"\({surname}.*, {year}\)", cited)
    for name in METHODS:
        assert list_keys(MethodsParagraph(describe_method(name, {}, [], [], {})[0]))


def test_edited_book_lists_its_editor():
    paragraph = MethodsParagraph(cite("fellbaum1998"))
    assert paragraph.text == "(Fellbaum, 1998)"
    assert "Fellbaum, Christiane (Ed.) (1998). WordNet" in repr(paragraph)
    assert "editor = {Fellbaum, Christiane}," in paragraph.bibtex


def test_every_work_in_a_ready_model_card_has_a_reference():
    catalog_path = Path(__file__).parents[3] / "scripts/pretraining/catalog.toml"
    corpora = tomllib.loads(catalog_path.read_text(encoding="utf-8"))["corpora"]
    del corpora["other-languages"]
    for corpus, cited in zip(corpora.values(), cite_resources(corpora), strict=True):
        assert MethodsParagraph(cited).references, cited
        for surname, year in re.findall(r"(?:^|; )(\w+)[^;(]*\((\d{4})\)", corpus["credit"]):
            assert re.search(rf"{surname}[^;]*, {year}", cited)


def test_evaluation_paragraph_states_the_run(study):
    options = {"labels": study.labels, "folds": 2, "seed": 7, "settings": {"prior": "none"}}
    result = lookalike.evaluate(study.posts, **options)
    text, accuracy = result.methods.text, result["new_people"]["targets"]["drink"]["accuracy"]
    assert f"{result['authors']} labelled authors" in text
    assert "2-fold cross-validation (seed 7)" in text
    assert "accuracy was {value:.3f} ({low:.3f} to {high:.3f};".format(**accuracy) in text
    assert list_keys(result.methods) == {"lookalike", "hoerl1970", "efron1993"}
    assert text in html.fromstring(result.to_html()).text_content()
    assert result["methods"]["bibtex"] == result.methods.bibtex


@pytest.mark.parametrize("operation", ["explain", "audience"])
def test_paragraph_cites_the_corpora_of_the_ready_model_that_was_used(operation, study):
    result = getattr(lookalike.ready(), operation)(study.posts, lang="en")
    assert "schler2006" in list_keys(result.methods)
    assert result.methods.text.count("The ready model for") == 1
    assert result.methods.bibtex in html.fromstring(result.to_html()).text_content()
