"""Settling the columns that `init` and `inspect` were not told."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.folders import are_no_classes, list_files
from outdomain.corpora.propose import Proposal, propose
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError
from outdomain.tables.findings import listed
from outdomain.tables.names import is_table
from outdomain.tables.settings import each


@dataclass(frozen=True)
class Settled:
    corpus: Corpus
    proposal: Proposal | None = None  # of its first table with labels, or else of any table
    labelled: bool = True  # whether the labels are in a column, and not in the names of files

    def roles(self, findings: CorpusFindings) -> dict[str, Any]:
        """The columns that were read."""
        if findings.has_header is None:
            return {}
        label = self.corpus.label if self.labelled else None
        return {"text": self.corpus.text, "label": label, "group": findings.group_column}

    def remarks(self) -> Iterator[str]:
        """What was guessed, and what was passed over."""
        if not (proposal := self.proposal):
            return
        if proposal.other_texts:
            yield f"Text in {listed(proposal.other_texts)} is left out. `text` takes several columns."
        if not self.labelled:
            other = f" If '{proposal.label}' holds them, name it in `label`." * bool(proposal.label)
            yield f"The classes are the names of the files or folders.{other}"
        elif proposal.other_labels or not proposal.label_by_name:
            others = f" `label` could also be {listed(proposal.other_labels)}." * bool(proposal.other_labels)
            yield f"The label is a guess.{others}"


def described(roles: dict[str, Any]) -> str:
    return ", ".join(
        f"{role} from {' and '.join(map(repr, each(names)))}" for role, names in roles.items() if names
    )


def _undecided(name: str, proposal: Proposal) -> OutdomainError:
    options = [f"--{role} {name!r}" for role in ("text", "label") for name in each(getattr(proposal, role))]
    likely = f" Likely: {' '.join(options)}." * bool(proposal.text and proposal.label)
    missing = " and ".join(role for role in ("text", "label") if likely or not getattr(proposal, role))
    found = (
        f"It has no header, and {len(proposal.columns)} column(s)"
        if proposal.headless
        else f"Its columns are {listed(proposal.columns, 30)}"
    )
    stories = "" if proposal.label else " Stories need no label: `outdomain score` measures them."
    return OutdomainError(
        f"Cannot tell the {missing} column of {name}. {found}. "
        f"Give --text and --label a name or a number from 1.{likely}{stories}"
    )


def settle(corpus: Corpus, given: dict[str, Any], guess: bool) -> Settled:
    """Unless it may `guess`, only columns with usual names are taken."""
    files = list_files(corpus, CorpusFindings())
    if not (tables := [file for file in files if not file.label or is_table(file.path)]):
        return Settled(corpus)
    text, label = (getattr(corpus, role) if role in given else None for role in ("text", "label"))
    for table in tables:
        proposal = propose(table.path, corpus, text, label)
        # An export may have a file for each annotator, and some of them labelled nothing.
        if proposal.label or "label" not in proposal.columns:
            break
    classes = {file.label for file in files if file.label}
    labelled = len(classes) < 2 or are_no_classes(classes) or bool(label) or proposal.label_is_sure
    if not labelled:
        return Settled(corpus.model_copy(update={"text": proposal.text or corpus.text}), proposal, False)
    if not (proposal.text and proposal.label and (guess or proposal.by_name)):
        raise _undecided(table.name, proposal)
    chosen = {"text": proposal.text, "label": proposal.label, "where": proposal.where or None}
    form = {} if "multi_label" in given else {"multi_label": proposal.multi_label}
    return Settled(corpus.model_copy(update=chosen | form), proposal)
