import pytest
from exports import build_workbook

from lookalike import LookalikeError
from lookalike.io.formats.cells import parse_delimited_cells, parse_workbook_cells


def test_parse_delimited_cells_keeps_ragged_rows_and_literal_tsv_quotes():
    assert parse_delimited_cells('a \t1\n\n"\n', "a.tsv", "\t") == [["a", "1"], [], ['"']]


@pytest.mark.parametrize("text", ['a,1\n"b,2\nc,3\n', 'a,1\n"b,2\nc",3\n'])
def test_parse_delimited_cells_rejects_stray_quote(text):
    with pytest.raises(LookalikeError, match="row 2: a quote is not closed"):
        parse_delimited_cells(text, "a.csv")


def test_parse_workbook_cells_returns_first_sheet_as_strings():
    data = build_workbook(first=[["term", "weight"], [" a ", 0.5], ["b"]], second=[["c"]])
    assert parse_workbook_cells(data, "a.xlsx") == [["term", "weight"], ["a", "0.5"], ["b", ""]]
