"""Input past a limit is refused in words, and before it is held in memory."""

import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from outdomain.corpora.documents import read_corpus
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError
from outdomain.tables import limits


def test_the_longest_text_is_read_and_a_longer_one_is_not(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text(f"text,label\na,b\n{'é' * limits.TEXT},c\n", encoding="utf-8")
    assert len(read_corpus(Corpus(data=path))[0]["text"][1]) == limits.TEXT
    path.write_text(f"text,label\na,b\n{'e' * (limits.TEXT + 1)},c\n")
    with pytest.raises(OutdomainError, match="line 3 is over the limit of 2,000,000 characters"):
        read_corpus(Corpus(data=path))


def test_too_many_classes(tmp_path):
    (path := tmp_path / "data.csv").write_text("text,label\n" + "".join(f"a,{n // 2}\n" for n in range(4002)))
    with pytest.raises(OutdomainError, match="2,001 classes, over the limit of 2,000"):
        read_corpus(Corpus(data=path))


def test_a_far_cell_counts_only_if_it_holds_something(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active.append(["a", "b"])
    book.active["XFD9000"].number_format = "0.00"
    book.save(path := tmp_path / "book.xlsx")
    assert read_corpus(Corpus(data=path))[1].rows == 1
    book.active["XFD9000"] = 1
    book.save(path)
    with pytest.raises(OutdomainError, match="spans over 20,000,000 cells"):
        read_corpus(Corpus(data=path))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize(
    ("name", "start", "piece", "message"),
    [
        ("rows.csv.gz", "text,label\né,a\n", "pump ok,good\n", "limit of 2,000,000 rows"),
        ("line.csv.gz", "text,label\né,a\n", "a", "limit of 4,000,000 characters"),
        ("quote.csv.gz", 'text,label\n"é', "pump ok, or not,good\n", "never closed"),
        ("value.jsonl.gz", '{"text": "é', "a", "limit of 64 MB"),
    ],
    ids=["rows", "line", "quote", "value"],
)
def test_a_file_of_3_gb_is_refused_within_2_gb(tmp_path, name, start, piece, message):
    member = gzip.compress((piece * (2**20 // len(piece))).encode())
    (path := tmp_path / name).write_bytes(gzip.compress(start.encode()) + member * 3000)
    cap = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))"
    capped = f"{cap}; from outdomain.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", capped, "inspect", path], capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("piece", [" " * 9000, "[]," * 700])
def test_json_that_never_ends_a_value_is_refused_early(read, monkeypatch, piece):
    monkeypatch.setattr("outdomain.tables.text.BLOCK", 1000)
    monkeypatch.setattr(limits, "WHOLE_FILE", 5000)
    monkeypatch.setattr(limits, "PARTS", 1000)
    with pytest.raises(OutdomainError, match="JSON value over the limit"):
        read('{"text": "a", "label": "b"}' + "[" * ("," in piece) + piece, "data.jsonl")


@pytest.mark.parametrize("name", ["data.json", "data.jsonl"])
@pytest.mark.parametrize("position", [0, 5, 9])
def test_the_deepest_json_is_read_and_a_deeper_one_is_not(read, name, position):
    def content(depth):
        nested = ["0"] * 10
        nested[position] = "[" * (depth - 1) + "]" * (depth - 1)
        return "\n".join(f'{{"text": "a", "label": "b", "more": {more}}}' for more in nested)

    assert len(read(content(limits.DEPTH), name)[0]) == 10
    for depth in (limits.DEPTH + 1, 500_000):
        with pytest.raises(OutdomainError, match="the limit is 200 levels"):
            read(content(depth), name)


@pytest.mark.parametrize(
    ("members", "compression", "message"),
    [
        ({"a.csv": "x" * 2000}, zipfile.ZIP_DEFLATED, "unpacks to over the limit"),
        ({"a.csv": "x"}, zipfile.ZIP_BZIP2, "unusual compression"),
        ({"a.csv": "x", "b/c.csv": "x"}, zipfile.ZIP_STORED, "holds 2 files, 'a.csv', 'b/c.csv'"),
        ({"a.zip": "x"}, zipfile.ZIP_STORED, "holds no table"),
    ],
)
def test_a_zip_is_judged_before_it_is_unpacked(tmp_path, monkeypatch, members, compression, message):
    monkeypatch.setattr(limits, "BYTES", 1999)
    with zipfile.ZipFile(path := tmp_path / "data.zip", "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(OutdomainError, match=message):
        read_corpus(Corpus(data=path))


def test_a_gzip_file_cannot_hide_its_bulk_in_a_column_that_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BYTES", 2**20)
    table = "text,label,junk\n" + "".join(f"note {n},{n % 2},{'x' * 50_000}\n" for n in range(100))
    (tmp_path / "plain.csv").write_text(table)
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(table.encode()))
    assert len(read_corpus(Corpus(data=tmp_path / "plain.csv"))[0]) == 100
    with pytest.raises(OutdomainError, match=r"packed\.csv\.gz unpacks to over the limit of 1 MB"):
        read_corpus(Corpus(data=tmp_path / "packed.csv.gz"))
