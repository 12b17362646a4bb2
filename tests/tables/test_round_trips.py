"""Random tables, written by other libraries and by our writer, come back cell for cell."""

import csv
import gzip
import io
import json
import unicodedata
from unittest import mock

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from outdomain.errors import OutdomainError
from outdomain.tables import delimited
from outdomain.tables.reader import read_table
from outdomain.tables.settings import Reading
from outdomain.tables.text import tidy
from outdomain.tables.writer import write_table

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)

WESTERN = [*'ab ,;|\t\n"#\\é€’', "\r\n", "\r", "NA", "null", "01", "1.10", "x^"]
WORLD = [*WESTERN, *"\u2028\x85я中😊"]
NAMES = ["text", "label", "note"]


def tables(pieces):
    cell = st.lists(st.sampled_from(pieces), max_size=6).map("".join)
    row = st.lists(cell, min_size=3, max_size=3).filter(lambda cells: "".join(cells).strip())
    return st.lists(row, min_size=1, max_size=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round trips [é]")


def read_back(path, **reading):
    table = read_table(path, Reading(**reading), NAMES[:2])
    assert table.columns == NAMES
    return [list(row) for row in table.frame.rows()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@seeded
@given(data=st.data())
def test_delimited(folder, encoding, data):
    rows = data.draw(tables(WESTERN if encoding == "cp1252" else WORLD))
    written = io.StringIO()
    dialect = {
        "delimiter": data.draw(st.sampled_from(",;\t|")),
        "quoting": data.draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    }
    csv.writer(written, **dialect).writerows([NAMES, *rows])
    packed = data.draw(st.booleans())
    content = written.getvalue().encode(encoding)
    (path := folder / ("t.csv" + ".gz" * packed)).write_bytes(gzip.compress(content) if packed else content)
    size, named = (
        data.draw(st.sampled_from([30, 2**20])),
        {"encoding": encoding} if encoding == "cp1252" else {},
    )
    with (
        mock.patch.object(delimited, "BATCH_SIZE", size),
        mock.patch("outdomain.tables.lines.BATCH_SIZE", size),
    ):
        try:
            assert read_back(path, **named) == rows
        except OutdomainError as error:  # ambiguous, and so settled by the setting that the message names
            assert "`quoting: true`" in str(error)
            assert read_back(path, quoting=True, **named) == rows


@settings(seeded, max_examples=300)
@given(
    st.lists(st.sampled_from(["a", ",", ",", '"', '"x"', '""', "\n", "\r\n", "\r", " ", "a,b\n", "\ufeff"]))
)
def test_the_quick_path_takes_only_what_the_csv_module_reads_alike(pieces):
    block = "".join(pieces) + "\n"
    frame = delimited._regular_frame(block, 1, delimited._Layout(","), 2)
    if frame is not None:
        assert [list(row[:2]) for row in frame.rows()] == list(
            csv.reader(io.StringIO(block, newline=""), strict=True)
        )


@seeded
@given(tables(WORLD), st.booleans(), st.booleans(), st.sampled_from([7, 2**20]))
def test_json(folder, rows, by_line, escaped, block):
    objects = [json.dumps(dict(zip(NAMES, row, strict=True)), ensure_ascii=escaped) for row in rows]
    path = folder / ("t.jsonl" if by_line else "t.json")
    path.write_text("\n".join(objects) if by_line else f"[{', '.join(objects)}]", encoding="utf-8")
    with mock.patch("outdomain.tables.text.BLOCK", block):
        assert read_back(path) == rows


@seeded
@given(tables(WORLD))
def test_parquet(folder, rows):
    pl.DataFrame(rows, NAMES, orient="row").write_parquet(path := folder / "t.parquet")
    assert read_back(path) == rows


@seeded
@given(tables([*WORLD, "_x000D_", "="]))
def test_workbook(folder, rows):
    with xlsxwriter.Workbook(path := folder / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([NAMES, *rows]):
            for column, cell in enumerate(row):
                sheet.write_string(line, column, cell)
    assert read_back(path) == rows


@pytest.mark.parametrize("suffix", [".csv", ".tsv.gz", ".jsonl", ".parquet", ".xlsx"])
@settings(seeded, max_examples=20)
@given(tables([*WORLD, *"=+-@"]))
def test_our_writer(folder, suffix, rows):
    write_table(path := folder / f"out{suffix}", pl.DataFrame(rows, NAMES, orient="row").iter_slices(3))
    assert read_back(path, quoting=True) == rows


@settings(seeded, max_examples=100)
@given(st.text(st.characters(max_codepoint=0x2200) | st.sampled_from("e\u0301\r\n\xa0\ufeff")))
def test_tidying_agrees_with_the_standard_library(text):
    plain = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    expected = unicodedata.normalize("NFC", plain.replace("\0", "").replace("\ufeff", ""))
    assert pl.select(tidy(pl.lit(f" <{text}> "))).item() == unicodedata.normalize("NFC", f"<{expected}>")
