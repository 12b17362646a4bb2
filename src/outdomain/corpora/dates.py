"""Dates as people write and export them. A column is read in one way throughout, or is refused."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from outdomain.corpora.settings import DateOrder
from outdomain.errors import OutdomainError
from outdomain.tables.findings import listed
from outdomain.tables.text import fold

_MISSING = {"", "-", "?", "0", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "unknown", "0000-00-00"}
_MONTH_NAMES = (  # English, German, French, Spanish, Italian, Portuguese and Dutch
    "january januar janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    fold(name)[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_ZONES = {
    name: hours
    for hours, names in (
        *((0, "z ut utc gmt wet"), (1, "bst west cet"), (2, "cest eet"), (3, "eest msk"), (5.5, "ist")),
        *((8, "sgt hkt"), (9, "jst kst"), (10, "aest"), (11, "aedt"), (12, "nzst"), (13, "nzdt")),
        *((-4, "edt"), (-5, "est cdt"), (-6, "cst mdt"), (-7, "mst pdt"), (-8, "pst"), (-10, "hst")),
    )
    for name in names.split()
}
_CLOCK = re.compile(
    r"(?:(?<=\d)t|(?<=/\d{4}):|(?<![\w:+]))(?P<hour>\d\d?)(?=:\d\d|\s*[ap]\.?m\b)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)?\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*"
    rf"(?:(?P<zone>{'|'.join(_ZONES)})\b)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?\s*"
    rf"(?:\[?(?P<region>[a-z]+(?:/[a-z_-]+)+)\]?|\([^)]*\)|(?:{'|'.join(_ZONES)})\b)?",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|of|the|at|de)\b"
    r"|(?<=\d)(?:st|nd|rd|th|er)\b|[年月日년월일]"
)
_NUMBER = re.compile(r"\d+(\.\d+)?(e\+?\d+)?", re.IGNORECASE)
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_UNREADABLE = (ValueError, LookupError, OverflowError, OSError)  # the last from a zone's name
_LONGEST = 100  # characters
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _full_year(year: int) -> int:
    return year if year >= 100 else year + (2000 if year < 69 else 1900)


class _Open(NamedTuple):
    """Three numbers whose order only the whole column can tell."""

    numbers: tuple[int, ...]
    clock: timedelta
    zone: tzinfo | None
    dotted: bool

    def read(self, order: DateOrder) -> datetime | None:
        year, month, day = (self.numbers[order.index(part)] for part in "ymd")
        with suppress(ValueError, OverflowError):
            return _in_utc(datetime(_full_year(year), month, day, tzinfo=self.zone) + self.clock)
        return None


def _from_number(text: str) -> datetime:
    number, digits = float(text), text.removesuffix(".0")
    if 1000 <= number < 3000:
        return datetime(int(number), 1, 1) + timedelta(365 * (number % 1))
    if digits.isdecimal() and digits.startswith(("18", "19", "20")) and len(digits) in _COMPACT:
        with suppress(ValueError):
            return datetime.strptime(digits, _COMPACT[len(digits)])
    if 10_000 <= number < 80_000:  # a spreadsheet counts days
        return datetime(1899, 12, 30) + timedelta(number)
    for ticks in (1, 1e3, 1e6, 1e9):  # in a second of Unix time
        if 1e8 <= number / ticks < 5e9:
            return datetime(1970, 1, 1) + timedelta(seconds=number / ticks)
    raise ValueError(text)


def _clock(found: re.Match[str]) -> tuple[timedelta, tzinfo | None]:
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    if hour > (12 if found["half"] else 24) or minute > 59:
        raise ValueError(found[0])
    hour = hour % 12 + 12 * (found["half"].lower() == "p") if found["half"] else hour
    clock = timedelta(hours=hour, minutes=minute, seconds=float((found["second"] or "0").replace(",", ".")))
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return clock, timezone(-offset if found["sign"] == "-" else offset)
    if found["zone"]:
        return clock, timezone(timedelta(hours=_ZONES[found["zone"].lower()]))
    return clock, ZoneInfo(found["region"]) if found["region"] else None


def _parse(text: str) -> datetime | _Open:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"\d\d?\.\d{4}", text):
        return _from_number(text)
    with suppress(ValueError):
        return _in_utc(datetime.fromisoformat(text))
    found = _CLOCK.search(text)
    clock, zone = _clock(found) if found else (timedelta(), None)
    rest = _FILLER.sub(" ", fold(_CLOCK.sub(" ", text, count=1)))
    if quarter := re.search(r"q([1-4])(?!\d)", rest):
        rest = rest.replace(quarter[0], f" {_MONTH_NAMES[3 * int(quarter[1]) - 3].split()[0]} ")
    words, numbers = re.findall(r"[^\W\d]+", rest), [int(number) for number in re.findall(r"\d+", rest)]
    if words and len(numbers) == 1 and numbers[0] < 32:
        raise ValueError(text)  # "Mar 21" may be a day or a year
    if words:
        (month,) = (_MONTHS[word] for word in words)
        year, *day = numbers if numbers[:1] > [31] else numbers[::-1]
        numbers = [_full_year(year), month, *day]
    elif len(numbers) == 3 and numbers[0] < 1000:
        return _Open(tuple(numbers), clock, zone, bool(re.search(r"\d\. ?\d+\.", rest)))
    year, month, *day = numbers if numbers[:1] >= [1000] else numbers[::-1]
    if len(day) > 1 or not 1000 <= year < 3000:
        raise ValueError(text)
    return _in_utc(datetime(year, month, day[0] if day else 1, tzinfo=zone) + clock)


def _settle(
    unsettled: dict[str, _Open], order: DateOrder | None, where: Callable[[str], str]
) -> dict[str, datetime | None]:
    """The one reading that fits all the values."""
    readings = {
        each: {text: value.read(each) for text, value in unsettled.items()}
        for each in ([order] if order else _ORDERS)
    }
    misfits = {each: [text for text in read if not read[text]] for each, read in readings.items()}
    fits = [each for each in readings if not misfits[each]]
    if not fits:
        best, *others = sorted(misfits, key=lambda each: len(misfits[each]))
        text = misfits[best][0]
        if order or not any(readings[other][text] for other in others):
            raise OutdomainError(
                f"{where(text)} is no date{f' in the order {order}' * bool(order)}. Correct it"
                f"{', or change `date_order`' * bool(order)}."
            )
        raise OutdomainError(
            f"{where(text)} has its day and month in another order than the column's other dates. "
            "Write them all in one way, such as 2024-01-31."
        )
    if "dmy" in fits and "mdy" in fits and all(value.dotted for value in unsettled.values()):
        fits.remove("mdy")  # no country puts the month first between dots
    if "ymd" in fits and len(fits) > 1:
        # Days that are taken for years scatter over decades.
        years = {each: len({date.year for date in readings[each].values() if date}) for each in fits}
        fits = [each for each in fits if years[each] < 3 * min(years.values())]
    first = readings[fits[0]]
    for other in fits[1:]:
        for text in (text for text in first if first[text] != readings[other][text]):
            raise OutdomainError(
                f"{where(text)} has an ambiguous day and month: it may be {first[text]:%d %B %Y} or "
                f"{readings[other][text]:%d %B %Y}, and no other date in the column tells which. "
                f"Set `date_order` to {fits[0]} for the first, or to {other} for the second."
            )
    return first


def _is_missing(text: str) -> bool:
    return text.lower().removesuffix(" 00:00:00") in _MISSING


def is_date(text: str) -> bool:
    try:
        value = _parse(text.strip())
    except _UNREADABLE:
        return False
    return not isinstance(value, _Open) or any(map(value.read, _ORDERS))


def read_dates(cells: pl.Series, places: pl.Series, order: DateOrder | None = None) -> pl.Series:
    """Moments in UTC; null for a blank. A year or a month stands for its start."""
    cells = cells.fill_null("").str.strip_chars()

    def where(text: str) -> str:
        return f"{places.filter(cells == text)[0]}: the `time` {listed([text])}"

    read: dict[str, datetime | None] = {}
    unsettled: dict[str, _Open] = {}
    for text in cells.unique(maintain_order=True):
        try:
            value = None if _is_missing(text) else _parse(text)
        except _UNREADABLE:
            raise OutdomainError(
                f"{where(text)} is no date. Write it like 2024-01-31, leave the cell empty, "
                "or set `time` to another column."
            ) from None
        if isinstance(value, _Open):
            unsettled[text] = value
        else:
            read[text] = value
    read |= _settle(unsettled, order, where) if unsettled else {}
    return cells.replace_strict(
        pl.Series(list(read)), pl.Series(list(read.values()), dtype=pl.Datetime("us"))
    )
