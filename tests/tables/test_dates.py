"""Dates, times of day and zones, in each way that they are written or stored."""

from datetime import datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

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
