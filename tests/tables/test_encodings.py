"""A file reads right or is refused with its line and the setting. It is never garbled."""

import codecs

import pytest

from outdomain.config import load_config
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError
from outdomain.tables.text import read_text

LEGACY = {
    "cp1252": "Créée à Hämeenlinna… 5 €",
    "cp1250": "zażółć gęślą jaźń SPÓŁKA",
    "mac_roman": "café fermé",
    "cp1251": "насос шумит и течёт",
    "cp1253": "η αντλία κάνει θόρυβο",
    "gbk": "水泵噪音很大而且漏水",
    "shift_jis": "ポンプの音が大きい",
}


@pytest.mark.parametrize("encoding", LEGACY)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_legacy_encoding_is_read_once_it_is_named(read, encoding, end):
    content = end.join(["text,label", "pump ok,good", f"{LEGACY[encoding]},bad"]).encode(encoding)
    with pytest.raises(OutdomainError, match=r"data.csv, line 3 is not UTF-8.*set `encoding`"):
        read(content)
    assert read(content, encoding=encoding)[0][1] == (LEGACY[encoding], "bad")


def test_the_message_shows_how_the_word_would_read(read):
    with pytest.raises(OutdomainError, match="cp1252 if it says 'g³oœna', or cp1250 if it says 'głośna'"):
        read("text,label\npompa głośna,bad\n".encode("cp1250"))


@pytest.mark.parametrize("named", [None, "latin-1"])
@pytest.mark.parametrize("row", [0, 57, 100])
def test_one_stray_row_is_named_and_garbles_no_other(read, row, named):
    rows = [f"café {n},réglé\n".encode() for n in range(100)]
    rows.insert(row, "café,réglé\n".encode("latin-1"))
    with pytest.raises(OutdomainError, match=rf"line {row + 2} is not UTF-8.*no `encoding` fits"):
        read(b"text,label\n" + b"".join(rows), encoding=named)


@pytest.mark.parametrize("name", ["data.csv", "data.jsonl"])
def test_the_line_is_counted_across_blocks(read, name):
    row = "pump ok,good\n" if name.endswith("csv") else '{"text": "a", "label": "b"}\n'
    with pytest.raises(OutdomainError, match="line 30002 is not"):
        read(
            ("text,label\n" * name.endswith("csv") or row).encode() + row.encode() * 30_000 + b"\xe9,x\n",
            name,
        )


@pytest.mark.parametrize("named", [None, "cp1252", "utf-16"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_LE, "utf-16-le"), (codecs.BOM_BE, "utf-16-be")],
)
def test_unicode_is_read_as_such_whatever_is_named(save, mark, encoding, named):
    assert read_text(save(mark + "Ã©Â°½€😊\r\n".encode(encoding), "a.txt"), named) == "Ã©Â°½€😊\n"


@pytest.mark.parametrize("text", ["pump", "café"])
def test_utf16_without_its_mark_must_be_named(read, text):
    content = f"text,label\n{text},bad\n".encode("utf-16-le")
    for named in (None, "utf-16"):
        with pytest.raises(OutdomainError, match=r"line \d .*`encoding`.*utf-16-le"):
            read(content, encoding=named)
    assert read(content, encoding="utf-16-le")[0] == [(text, "bad")]


def test_a_config_is_utf8(save):
    with pytest.raises(OutdomainError, match=r"line 2 is not UTF-8.* Save it"):
        load_config(save("tasks:\n  café: a.csv\n".encode("cp1252"), "config.yaml"))


def pages(folder, count, legacy, template):
    for number in range(count):
        (path := folder / "ab"[number % 2] / f"{number}.txt").parent.mkdir(exist_ok=True)
        word = chr(97 + number % 26) * (2 + number // 26)
        path.write_bytes(template.format(word).encode("cp1252" if number < legacy else "utf-8"))


def test_a_folder_of_documents_needs_one_setting_for_its_legacy_files(tmp_path):
    pages(tmp_path, 40, 1, "The {} café")
    with pytest.raises(OutdomainError, match=r"0.txt, line 1 is not UTF-8.*`encoding`"):
        read_corpus(Corpus(data=tmp_path))
    assert read_corpus(Corpus(data=tmp_path, encoding="cp1252"))[0]["text"].str.ends_with(" café").sum() == 40


def test_a_few_damaged_pages_lose_only_their_damaged_paragraphs(tmp_path):
    page = "## URL x\n\nThe {0} shop opens at nine.\n\nThe {0} café opens at ten.\n"
    pages(tmp_path, 40, 2, page)
    documents, findings = read_corpus(Corpus(data=tmp_path))
    assert (len(documents), documents["text"].str.contains("café").sum()) == (78, 38)
    assert "`encoding` were left out of 2 pages. The first is at 0.txt, line 5" in findings.flags[0]
    assert len(read_corpus(Corpus(data=tmp_path, encoding="cp1252"))[0]) == 80
    pages(tmp_path, 40, 3, page)
    with pytest.raises(OutdomainError, match=r"line 5 is not UTF-8.*`encoding`.*2 more files"):
        read_corpus(Corpus(data=tmp_path))
