import random
from datetime import datetime, timedelta

import polars as pl
import pytest

from outdomain.corpora.dates import is_date, read_dates
from outdomain.errors import OutdomainError


def read(*cells, order=None):
    places = pl.Series([f"data.csv, line {number + 2}" for number in range(len(cells))])
    return read_dates(pl.Series(cells, dtype=pl.String), places, order).to_list()


@pytest.mark.parametrize(
    "cell",
    [
        *("2021-03-14", "2021/3/14", "2021.03.14", "20210314", "14/03/2021", "3/14/2021", "14.03.2021"),
        *("14 March 2021", "March 14th, 2021", "Sunday, the 14th of March 2021", "14-Mar-21", "14MAR2021"),
        *("2021 Mar 14", "14. März 2021", "14 de marzo de 2021", "2021年3月14日", " 2021-03-14 00:00:00 "),
        *("44269", "44269.0", "1615680000", "1615680000000", "1.61568e+12", "1615680000000000000"),
        *("3/14/2021 12:00 AM", "2021-W10-7"),
    ],
)
def test_one_day_however_it_is_written(cell):
    assert read(cell) == [datetime(2021, 3, 14)]


@pytest.mark.parametrize(
    "cell",
    [
        *("2021-03-14T18:00:00Z", "2021-03-14T13:00:00-05:00", "2021-03-14 23:30:00.000+0530", "44269.75"),
        *("Sun Mar 14 18:00:00 +0000 2021", "Sun, 14 Mar 2021 10:00:00 -0800 (PST)", "20210314180000"),
        *("March 14, 2021 at 1:00 p.m. EST", "14/Mar/2021:19:00:00 +0100", "3/14/2021 6 PM"),
        *("2021-03-14T19:00:00+01:00[Europe/Paris]", "2021-03-14 19:00 Europe/Paris", "2021-03-14 18:00 UTC"),
        "Sun Mar 14 2021 19:00:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_one_moment_in_any_zone(cell):
    assert read(cell) == [datetime(2021, 3, 14, 18)]


def test_a_period_stands_for_its_start_and_a_blank_for_no_date():
    assert set(read("2021-04", "04/2021", "4.2021", "Apr 2021", "202104", "2021Q2", "Q2 2021")) == {
        datetime(2021, 4, 1)
    }
    assert read("1996", "1997.0", "", "N/A", None) == [
        datetime(1996, 1, 1),
        datetime(1997, 1, 1),
        *[None] * 3,
    ]


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m-%d-%y", "%y/%m/%d", "%d.%m.%y %H:%M"]
)
def test_a_column_tells_its_own_order(form):
    rng = random.Random(0)
    days = [datetime(2018, 1, 1) + timedelta(rng.randrange(1000)) for _ in range(60)]
    assert read(*(day.strftime(form) for day in days)) == days


def test_an_ambiguous_day_and_month_is_refused_with_the_fix():
    cells = ("01/01/2020", "03/04/2020")
    with pytest.raises(
        OutdomainError, match=r"line 3: .*03 April 2020 or 04 March 2020.*`date_order` to dmy"
    ):
        read(*cells)
    assert [read(*cells, order=order)[1].month for order in ("dmy", "mdy")] == [4, 3]
    assert read("03.04.2020") == [datetime(2020, 4, 3)]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (("13/01/2020", "14/01/2020", "01/15/2020"), "line 4: .*another order"),
        (("13/01/2020", "31/02/2020"), "line 3: .*is no date"),
        *(
            (("2020-01-01", odd), "line 3: .*is no date")
            for odd in ("soon", "17", "10:30", "Mar 21", "2020-13-01")
        ),
    ],
)
def test_what_is_no_date_is_named(cells, cause):
    with pytest.raises(OutdomainError, match=cause):
        read(*cells)


def test_a_phone_number_is_no_date():
    assert not is_date("1-800-5551234567")
    with pytest.raises(OutdomainError, match=r"line 2: .*is no date"):
        read("1-800-5551234567")
