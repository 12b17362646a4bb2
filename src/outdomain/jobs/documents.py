"""Read a corpus."""

from pathlib import Path

from outdomain import runtime
from outdomain.corpora.documents import write_documents
from outdomain.corpora.settings import Corpus


def read(output: Path, corpus: Corpus) -> None:
    for line in write_documents(corpus, output).lines():
        runtime.tell(line)
