"""Tables that we write. A name such as `=1+1` stays text when a spreadsheet opens them."""

import io
import re
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from sidebandit.errors import InputError
from sidebandit.files.documents import write_atomically

_MOST_SHEET_ROWS, _LONGEST_CELL = 1_048_575, 32_767
_FORMULA = r"^(?![-+]?\d+(\.\d+)?$)(?=\s*[-=+@]|[\t\r'])"
_FORBIDDEN_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_table(frame: Any, path: Path) -> None:
    """The format follows the ending: .csv, .tsv, .xlsx or .parquet."""
    ending, texts = path.suffix.lower(), frame.select_dtypes(["object", "string"]).columns
    if ending == ".parquet":
        content = frame.to_parquet(index=False)
    elif ending == ".xlsx":
        content = _workbook(frame)
    elif ending in (".csv", ".tsv"):
        guarded = frame.assign(
            **{name: frame[name].astype(object).str.replace(_FORMULA, "'", regex=True) for name in texts}
        )
        content = guarded.to_csv(index=False, sep="," if ending == ".csv" else "\t").encode("utf-8-sig")
    else:
        raise InputError(f"{path} must end in .csv, .tsv, .xlsx or .parquet.")
    write_atomically(path, content)


def _workbook(frame: Any) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell(value: Any) -> Any:
        if isinstance(value, datetime) and value.tzinfo:  # Excel has no zones
            return value.astimezone(UTC).replace(tzinfo=None)
        if (
            value is None
            or isinstance(value, date | timedelta)
            or (isinstance(value, int | float) and abs(value) < float("inf"))
        ):
            return value
        if len(text := _FORBIDDEN_IN_XML.sub(lambda odd: repr(odd[0])[1:-1], str(value))) > _LONGEST_CELL:
            raise InputError("A cell is longer than Excel can hold. Write .csv or .parquet instead.")
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"
        return made

    if len(frame) > _MOST_SHEET_ROWS:
        raise InputError(f"{len(frame):,} rows are more than Excel can hold. Write .csv or .parquet instead.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for place, name in enumerate(frame.columns, 1):
        if frame[name].dtype.kind in "Mm" or isinstance(next(iter(frame[name]), None), date):
            sheet.column_dimensions[get_column_letter(place)].width = 20  # any narrower, and a time shows as #####
    for row in [frame.columns, *frame.astype(object).where(frame.notna(), None).itertuples(index=False)]:
        sheet.append([cell(value) for value in row])
    book.save(content := io.BytesIO())
    return content.getvalue()
