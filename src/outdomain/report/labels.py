"""Users' names and texts, cut to fit an axis or a cell."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix

from outdomain.report.inline import isolated


def clipped(text: str, most: int) -> str:
    text = " ".join(text[: 4 * most].split())
    return text if len(text) <= most else text[: most - 1] + "…"


def _where_it_differs(name: str, rivals: list[str], most: int) -> str:
    """Its start, and then the word at which it parts from the rival that is most like it."""
    shared = max(len(commonprefix([name, rival])) for rival in rivals)  # noqa: RUF071
    head = most // 3
    word = max(name.rfind(gap, max(shared - head, 0), shared) for gap in " _-/.") + 1
    start = word or max(shared - head, 0)
    return f"{name[:head]}…{clipped(name[start:], most - head - 1)}"


def shortened(names: Iterable[str], most: int) -> list[str]:
    """Labels of about `most` characters at most, no two alike, and each in its own direction."""
    whole = [" ".join(name.split()) for name in names]
    alike = defaultdict(list)
    for name in whole:
        alike[clipped(name, most)].append(name)
    labels = []
    uses: Counter[str] = Counter()
    for name in whole:
        label = clipped(name, most)
        if label != name and (rivals := [rival for rival in alike[label] if rival != name]):
            label = _where_it_differs(name, rivals, most)
        uses[label] += 1
        labels.append(isolated(label) + f" #{uses[label]}" * (uses[label] > 1))
    return labels
