"""Files that are one text each, or one raw page that is cleaned into paragraphs."""

import polars as pl

from outdomain.corpora import pages
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.folders import HTML_SUFFIXES, File
from outdomain.corpora.rows import ROWS
from outdomain.errors import OutdomainError
from outdomain.tables.limits import Allowance
from outdomain.tables.names import suffix
from outdomain.tables.packed import open_bytes
from outdomain.tables.reader import tidy_texts
from outdomain.tables.text import EncodingError, read_text
from outdomain.wording import counted

_DAMAGED = 1 / 20  # of the pages, at most: any crawl has a few, which no one can save again


def _contents(
    files: list[File], encoding: str | None, findings: CorpusFindings, allowance: Allowance
) -> tuple[dict[File, str], dict[File, EncodingError]]:
    """Each file's text, and the files in which U+FFFD stands for bytes that could not be read."""
    contents, faults = {}, {}
    for file in files:
        try:
            contents[file] = read_text(file.path, encoding)
        except EncodingError as fault:
            with open_bytes(file.path) as raw:
                if b"\0" in raw.read(8192):
                    findings.skip("not text, or UTF-16 that needs `encoding`", [file.name])
                    continue
            contents[file], faults[file] = read_text(file.path, encoding, "replace"), fault
        allowance.spend(file.name, 1, len(contents[file]))
    return contents, faults


def _check_faults(faults: list[EncodingError], allowed: float, findings: CorpusFindings) -> None:
    if len(faults) > allowed:
        others = f" {counted(len(faults) - 1, 'more file')} cannot be read either." * (len(faults) > 1)
        raise OutdomainError(f"{faults[0]}{others}")
    if faults:
        findings.flags.append(
            "paragraphs that are not text in this `encoding` were left out of "
            f"{counted(len(faults), 'page')}. The first is at {faults[0].place}."
        )


def read_whole_files(
    files: list[File],
    encoding: str | None,
    as_pages: bool | None,
    findings: CorpusFindings,
    allowance: Allowance,
) -> tuple[pl.DataFrame, bool]:
    """A row for each document, or for each paragraph if they are pages; and whether they are."""
    contents, faults = _contents(files, encoding, findings, allowance)
    html = {
        file for file, text in contents.items() if suffix(file.path) in HTML_SUFFIXES or pages.is_html(text)
    }
    if as_pages is None:
        # One answer for the whole corpus: cleaning some classes and not others would give them away.
        as_pages = 2 * sum(file in html or pages.is_dump(text) for file, text in contents.items()) > len(
            contents
        )
    _check_faults(list(faults.values()), _DAMAGED * len(contents) * as_pages, findings)
    rows = []
    for file, content in contents.items():
        own = {"id": file.name, "place": file.name, "label": file.label, "part": file.part}
        if not as_pages:
            rows.append(own | {"text": pages.visible_text(content) if file in html else content})
            continue
        found, dropped = pages.paragraphs(content, file in html)
        kept = [text for text in found if file not in faults or "\ufffd" not in text]
        dropped["paragraph that cannot be decoded"] = len(found) - len(kept)
        for reason, count in dropped.items():
            findings.skip(reason, [file.name], count)
        findings.skip("page with no paragraph", [file.name], not kept)
        allowance.spend(file.name, len(kept), 0)
        rows += [
            own
            | {
                "id": f"{file.name}#{n}",
                "place": f"{file.name}, paragraph {n}",
                "text": text,
                "page": file.name,
            }
            for n, text in enumerate(kept, 1)
        ]
    frame = pl.DataFrame(rows, schema=ROWS)
    return frame.with_columns(text=tidy_texts(frame["text"], frame["place"].__getitem__)), as_pages
