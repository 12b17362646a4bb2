"""Tables as people save them."""

import codecs
import gzip
import json

import openpyxl
import pytest
from corpora.synthetic import skipped

from outdomain.corpora.documents import read_corpus
from outdomain.corpora.settings import Corpus
from outdomain.corpora.unlabelled import read_texts
from outdomain.errors import OutdomainError
from outdomain.tables.reader import read_table

CLEAN = 'text,label\n"lid cracked, café closed",bad\n"a 12"" pipe",good\npump – loud,bad\n'
ROWS = [("lid cracked, café closed", "bad"), ('a 12" pipe', "good"), ("pump – loud", "bad")]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_words_for_missing_values_are_text(read):
    rows, _ = read("text,label\nships from Ohio,NA\nnull,EU\nno defect seen,None")
    assert rows == [("ships from Ohio", "NA"), ("null", "EU"), ("no defect seen", "None")]


def test_labels_are_not_numbers(read):
    assert list(read("text,label\na,1.1\nb,1.10\nc,01\nd,1")[1].labels) == ["1.1", "1.10", "01", "1"]


def test_json_spellings_of_one_number_are_one_label(read):
    lines = "".join(f'{{"text": "x", "label": {label}}}\n' for label in ("1", "1.0", '"1"', "0"))
    assert read(lines, "data.jsonl")[1].labels == {"1": 3, "0": 1}


def test_a_mark_and_a_loose_header(read):
    assert read(codecs.BOM_UTF8 + b"Text ;LABEL\nlid cracked;bad")[0] == [("lid cracked", "bad")]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_stray_quotes_that_pair_up_are_refused_until_a_setting_decides(read, separator):
    content = 'text\tlabel\n"best rope ever\tpos\nfrayed in a week\tneg\ncut to 12"\tpos'.replace(
        "\t", separator
    )
    with pytest.raises(OutdomainError, match=r"line 2: a quote opens here .* line 4.*`quoting: false`"):
        read(content)
    texts = [text for text, _ in read(content, quoting=False)[0]]
    assert texts == ['"best rope ever', "frayed in a week", 'cut to 12"']
    assert len(read(content, quoting=True)[0]) == 1


def test_stray_quotes_that_cannot_be_quoting_are_text(read):
    rows, _ = read('text\tlabel\n"best" rope\tpos\n"frayed\tneg\n', "data.tsv")
    assert rows == [('"best" rope', "pos"), ('"frayed', "neg")]


@pytest.mark.parametrize(("name", "separator"), [("data.tsv", "\t"), ("data.csv", ",")])
def test_a_properly_quoted_cell_may_hold_a_separator_and_a_line_break(read, name, separator):
    text = f"Hello{separator} team\nthe pump broke"
    content = f'text{separator}label\n"{text}"{separator}neg\n"say ""hi"""{separator}pos\n'
    assert read(content, name)[0] == [(text, "neg"), ('say "hi"', "pos")]


VARIANTS = {
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "no-break spaces": CLEAN.replace("lid ", "lid\xa0"),
    "a title": '"Tickets" of May\nExported by,the desk\n\n' + CLEAN,
    "a separator line": "sep=|\n" + CLEAN.replace(",b", "|b").replace(",g", "|g").replace(",l", "|l"),
    "padding": CLEAN.replace(",b", ", b").replace(",g", ", g").replace(",l", ", l"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,\n  \n"),
    "a repeated header": CLEAN.replace("pump", "\ufefftext,label\npump"),
    "totals": CLEAN + "Total,3\n",
    "an error value": CLEAN + "seal worn,#N/A\n",
    "a full stop": CLEAN.replace("loud,bad", "loud,bad."),
    "a text formula": CLEAN.replace(",good", ',="good"'),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file(read, variant):
    assert read(VARIANTS[variant])[0] == ROWS


def test_gzip_and_a_table_saved_as_txt(read):
    assert read(gzip.compress(CLEAN.encode(), mtime=0), "DATA.CSV.GZ")[0] == ROWS
    tabbed = "".join(f"{text}\t{label}\r\n" for text, label in [("text", "label"), *ROWS])
    assert read(tabbed.encode("utf-16"), "data.txt")[0] == ROWS


def test_unicode_line_separators_stay_in_their_text(read, save):
    text = "one\u2028two\x85three\x0cfour"
    assert read(f"text,label\n{text},a\n\nb,c\n")[0][0] == (text, "a")
    assert read_texts(save(f"{text}\n\nfive\n", "lines.txt")) == [text, "five"]


def test_columns_by_number_with_and_without_a_header(read):
    assert read(CLEAN.partition("\n")[2], text=1, label=2)[0] == ROWS
    assert read(CLEAN, text=1, label=2)[0] == ROWS
    assert read(CLEAN.replace("text,label", "Betreff,Urteil"), text=1, label=2, header=True)[0] == ROWS


def test_one_column_keeps_its_commas_and_its_blanks(save):
    table = read_table(save('text\nhello, world\n\n"a, b"\n\n\n'), expect=["text"])
    assert table.column("TEXT") == ["hello, world", "", "a, b"]


def test_places_count_the_lines_inside_cells_across_blocks(save, monkeypatch):
    monkeypatch.setattr("outdomain.tables.lines.BATCH_SIZE", 20)
    table = read_table(save("text,label\n" + '"one\ntwo\nthree",a\nfour,b\n' * 5), expect=["text"])
    assert table.lines.to_list() == [2, 5, 6, 9, 10, 13, 14, 17, 18, 21]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("body,queue\na b,c", "data.csv", "no column 'text'. Its columns are 'body', 'queue'"),
        ("lid is badly cracked,a\nb,a", "data.csv", "no header.*number"),
        ("text,label,text\na,b,c", "data.csv", "columns 1 and 3 are both called 'text'"),
        ("text,label\na,b\nloud, very,bad", "data.csv", "line 3 has 3 cells"),
        ('text,label\n"a, b",c\n"cut sh', "data.csv", "line 3: a quote is not closed"),
        ("", "data.csv", "is empty"),
        ("text,label\n", "data.csv", "no row with a text and a label"),
        (CLEAN.encode("utf-16-le"), "data.csv", "set `encoding`"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "data.csv.gz", "damaged or cut short"),
        ('{"text": "a", "label": "b"}\n{"text": oops}\n', "data.jsonl", "line 2 is not valid JSON"),
        ('[{"text": "a", "label": "b"},\n', "data.json", "ends too early"),
        ("[" * 100_000, "data.json", "nested too deeply"),
        (
            '{"text": "a", "label": ["b", "c"]}',
            "data.jsonl",
            "record 1 has several labels.*multi_label: true",
        ),
        ("text,label\n" + "".join(f"a,T{n}\n" for n in range(30)), "data.csv", "'label' .* looks like ids"),
        (CLEAN, "data.xlsx", "not a workbook"),
        (CLEAN, "data.parquet", "not a parquet file"),
        (CLEAN, "data.pdf", "format that is not read"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_refusal_names_the_cause(read, content, name, message):
    with pytest.raises(OutdomainError, match=message):
        read(content, name)


TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"version": 2, "data": RECORDS},
        {"text": TEXTS, "label": LABELS},
        {"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))},
        dict(enumerate(RECORDS)),
        {"columns": ["text", "label"], "data": ROWS},
        [{"text": [text], "label": [label]} for text, label in ROWS],
    ],
)
def test_shapes_of_json(read, document, monkeypatch):
    monkeypatch.setattr("outdomain.tables.text.BLOCK", 30)
    assert read(json.dumps(document, indent=1), "data.json")[0] == ROWS


def test_half_an_emoji_does_not_stop_the_file(read):
    assert read('{"text": "cut \\ud83d", "label": true}', "data.jsonl")[0] == [("cut \ufffd", "true")]


def test_a_workbook_with_notes_a_title_and_numbers(tmp_path):
    data = [["May"], [], [None, "Text", "label"], [None, "a_x000D_\nb", 1], [], [None, 7, "01"], [None, "c"]]
    path = workbook(tmp_path / "book.xlsx", notes=[["read me"]], empty=[], data=data)
    documents, findings = read_corpus(Corpus(data=path))
    assert documents.select("text", "label").rows() == [("a\nb", "1"), ("7", "01")]
    assert skipped(findings)["unlabelled"] == ["book.xlsx, row 7 (record 3)"]


def test_two_fitting_sheets_need_a_choice(tmp_path):
    path = workbook(
        tmp_path / "book.xlsx", may=[["text", "label"], ["a", "b"]], june=[["text", "label"], *ROWS]
    )
    with pytest.raises(OutdomainError, match=r"'may', 'june'.*`sheet`"):
        read_corpus(Corpus(data=path))
    assert [read_corpus(Corpus(data=path, sheet=sheet))[1].rows for sheet in ("June", 1)] == [3, 1]


def test_a_workbook_s_numbers_keep_their_digits(tmp_path):
    rows = [["text", "share"], ["a", 0.123456789012], ["b", "01.50"], ["c", 1e-12], ["d", 2], ["e", True]]
    table = read_table(workbook(tmp_path / "book.xlsx", data=rows))
    assert table.column("share") == ["0.123456789012", "01.50", "1e-12", "2", "true"]


@pytest.mark.parametrize(
    "content",
    ["body,channel\na b,call\nc d,text\ne f,call\n", "Betreff,Kanal\na b,text\nc d,call\ne f,text\n"],
)
def test_a_cell_that_says_text_is_not_taken_for_the_header(save, content):
    assert len(read_table(save(content), expect=["text"])) == 3


def test_a_table_copied_with_its_code_fence(save):
    assert read_table(save(f"```csv\n{CLEAN}```\n")).frame.rows() == ROWS
