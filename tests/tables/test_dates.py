"""Dates, times of day and zones, in each way that they are written or stored."""

from datetime import datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from babel.dates import format_date

import sidebandit as sb
from sidebandit.tables.table import Dialect, Table


def moments(source, **dialect):
    if isinstance(source, list):
        source = pd.DataFrame({"at": source})
    table = Table(source, ["at"], Dialect(**dialect))
    table.read(["at"])
    return table.moments("at")


@pytest.mark.parametrize(
    ("cell", "microsecond", "hours"),
    [
        ("2024-03-24 21:30:00.1", 100_000, None),
        ("2024-03-24T21:30:00.123456789Z", 123_456, 0),
        ("2024-03-24T21:30:00,25+05:30", 250_000, 5.5),
        ("2024-03-24 21:30:00 -0330", 0, -3.5),
        ("2024-03-24 21:30:00+01", 0, 1),
        ("20240324T213000Z", 0, 0),
        ("24.03.2024 21:30 MEZ", 0, 1),
        ("3/24/2024 9:30\u202fPM GMT-7", 0, -7),
        ("3/24/2024,\xa09:30\xa0p.\xa0m. EDT", 0, -4),
        ("Sun Mar 24 21:30:00 UTC 2024", 0, 0),
        ("1711315800.5", 500_000, 0),
        (1711315800007, 7000, 0),
        (1711315800000007000, 7, 0),
        (45375.8958333, 0, None),
        (45375 + 77400.25 / 86400, 250_000, None),
    ],
)
def test_a_moment_keeps_its_fraction_and_its_offset(cell, microsecond, hours):
    found = moments([cell])
    assert found.clock.tolist() == [datetime(2024, 3, 24, 21, 30, 0, microsecond)]
    assert found.offset.tolist() == [None if hours is None else timedelta(hours=hours)]


@pytest.mark.parametrize("kind", ["frame", "objects", "parquet", "csv"])
def test_the_hour_that_repeats_in_autumn_is_two_instants(kind, tmp_path):
    instants = [datetime(2024, 10, 27, 0, 30, 0, 5), datetime(2024, 10, 27, 1, 30, 0, 5)]
    times = pd.to_datetime([instants[0], None, instants[1]], utc=True).tz_convert("Europe/Berlin")
    source = pd.DataFrame({"at": times}, dtype=object if kind == "objects" else None)
    if kind in ("parquet", "csv"):
        getattr(source, f"to_{kind}")(tmp_path / "table")
        source = tmp_path / "table"
    found = moments(source)
    assert found.clock.tolist() == [datetime(2024, 10, 27, 2, 30, 0, 5)] * 2
    assert found.instants.tolist() == instants


def test_a_workbook_keeps_milliseconds(tmp_path):
    times = [datetime(2024, 6, 1, 12, 0, 0, 100_000), datetime(2024, 6, 1, 12, 0, 0, 900_000)]
    pd.DataFrame({"at": times}).to_excel(tmp_path / "book.xlsx")
    assert moments(tmp_path / "book.xlsx").instants.tolist() == times


@pytest.mark.parametrize(
    "cell", ["0001-01-01", "9999-12-31", "31.12.9999 23:59", "0224-03-05", datetime.min, datetime.max]
)
def test_a_date_out_of_range_is_refused_with_its_row(cell):
    with pytest.raises(sb.InputError, match="Row 2, column 'at'"):
        moments(["2024-03-24", cell])


@pytest.mark.parametrize("kind", [pa.timestamp("ms"), pa.timestamp("ms", "Asia/Tokyo")])
def test_a_stored_time_does_not_wrap_around(kind, tmp_path):
    wraps_to_2024 = 2**64 // 1000 + 1711315800000
    pyarrow.parquet.write_table(pa.table({"at": pa.array([1711315800000, wraps_to_2024], kind)}), tmp_path / "table")
    with pytest.raises(sb.InputError, match="Row 2, column 'at'"):
        moments(tmp_path / "table")


@pytest.mark.parametrize(
    "cell",
    [
        *("Di, 02.09.2025", "Di. 2.9.2025", "02.09.2025 (Di)", "Dienstag, den 2. September 2025", "Tues 9/2/2025"),
        *("mar. 2 sept. 2025", "mardi 02/09/2025", "martes, 2 de septiembre de 2025", "2 set 2025, martedì"),
        *(
            "terça-feira, 2 de setembro de 2025",
            "wtorek, 2 września 2025 r.",
            "úterý 2. září 2025",
            "2 Eylül 2025 Salı",
        ),
        *("2025. szeptember 2., kedd", "вторник, 2 сентября 2025 г.", "Τρίτη 2 Σεπτεμβρίου 2025", "2. syyskuuta 2025"),
        *("2025年9月2日", "25年09月02日(火)", "２０２５／９／２（火）", "2025년 9월 2일 화요일", "2025年9月2日星期二"),
        *("Tuesday the 2nd of September, 2025", "02SEP2025", "Sep 2, '25", "2025-Sep-02", "'2025-09-02"),
    ],
)
def test_names_of_weekdays_and_months(cell):
    table = Table(pd.DataFrame({"at": [cell]}), [], Dialect())
    assert table.date_titles() == ["at"]
    assert moments([cell]).clock.tolist() == [datetime(2025, 9, 2)]


@pytest.mark.parametrize("language", ["en_US", "de", "fr", "es", "it", "pt", "nl", "sv", "fi", "pl", "cs", "hr", "uk"])
@pytest.mark.parametrize("pattern", ["full", "EEE d MMM y", "EEE, dd.MM.yy"])
def test_a_year_of_dates_in_each_language(language, pattern):
    days = pd.date_range("2024-01-01", "2024-12-31", freq="9D").tolist()
    assert moments([format_date(day, pattern, language) for day in days]).clock.tolist() == days


@pytest.mark.parametrize(
    "cell",
    [
        *("Sep 2, 2025 at 9:30\u202fPM", "2025-09-02 9:30\u2009pm", "2.9.2025 klo 21.30", "02.09.2025 21.30.00"),
        *("2 septembre 2025 à 21h30", "21:30 02.09.2025", "Di, 02.09.2025, 21:30 Uhr", "2025年9月2日21時30分"),
        *("2025/9/2 下午9:30:00", "2025. 9. 2. 오후 9:30", "Tue Sep 02 2025 21:30:00 GMT+0200 (Central European Time)"),
    ],
)
def test_times_of_day(cell):
    assert moments([cell]).clock.tolist() == [datetime(2025, 9, 2, 21, 30)]


def test_a_month_that_differs_between_languages_is_settled_by_the_other_rows_or_refused():
    assert moments(["3 listopada 2025", "1 grudnia 2025"]).clock[0].item().month == 11
    assert moments(["3. listopada 2025.", "1. rujna 2025."]).clock[0].item().month == 10
    with pytest.raises(sb.InputError, match=r"Row 1.*between languages"):
        moments(["3 listopada 2025"])


@pytest.mark.parametrize("cell", ["Order 12-03-2025", "Box 12 24", "2 September", "September 2025", "31 Feb 2025"])
def test_what_is_no_date(cell):
    with pytest.raises(sb.InputError, match="Give a date"):
        moments([cell])


@pytest.mark.parametrize("frequency", ["D", "h", "min", "W-SAT", "M", "Q", "Y"])
def test_a_period_is_read_as_its_start(frequency, tmp_path):
    periods = pd.period_range("2026-03-01", periods=3, freq=frequency)
    frame = pd.DataFrame({"at": [*periods, pd.NaT]})
    frame.to_parquet(tmp_path / "table")
    for source in (frame, frame.astype(object), frame.astype("category"), frame.set_index("at"), tmp_path / "table"):
        assert moments(source).clock.tolist() == [period.start_time for period in periods]


def test_periods_in_a_process_in_which_pandas_has_not_told_arrow_of_them(tmp_path):
    pd.DataFrame({"at": pd.period_range("2026-03-01", periods=1)}).to_parquet(tmp_path / "table")
    kind = pyarrow.parquet.read_schema(tmp_path / "table").field("at").type
    pa.unregister_extension_type(kind.extension_name)
    try:
        assert moments(tmp_path / "table").clock.tolist() == [datetime(2026, 3, 1)]
    finally:
        pa.register_extension_type(kind)
