"""Orders from a sales file."""

import json
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import BaseModel, Field, create_model

from sidebandit.messages import Front, spelled
from sidebandit.planning.options import OPTIONS, PlanOptions
from sidebandit.report.planning import orders
from sidebandit.server import background
from sidebandit.server.background import Upload
from sidebandit.server.spelling import API, ORDERS_PAGE, current_front
from sidebandit.workflows.planning.options import is_repeatable, parse_options, type_and_default
from sidebandit.workflows.planning.order_sheet import plan_file, save_orders

router = APIRouter(prefix="/api", tags=["orders"])
_MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class OptionsForm(BaseModel, extra="forbid", allow_inf_nan=False, str_max_length=1000):
    """The base of forms with fields from `option_fields`."""

    def options(self) -> PlanOptions:
        """A field that is empty is not given."""
        given = {name: value for name, value in self if name in OPTIONS}
        for name, value in given.items():
            if isinstance(value, list):
                given[name] = [each for each in value if each]
        return parse_options(**{name: value for name, value in given.items() if value != ""})


class _Files(OptionsForm):
    file: UploadFile = Field(description="A CSV, TSV, Excel or Parquet file of sales, with dates.")
    future: UploadFile | None = Field(
        None, description="A table of the coming days' deliveries, features, closures and pre-orders."
    )
    format: Literal["json", "csv", "xlsx"] = Field("json", description="Of the reply.")


def option_fields(names: Iterable[str]) -> dict[str, Any]:
    return {name: _field(name) for name in names}


def _field(name: str) -> tuple[Any, Any]:
    kind, default = type_and_default(name)
    if is_repeatable(name):  # FastAPI gathers a field's repeats only for a plain list
        return list[str], Field([], description=OPTIONS[name].help)
    return kind, Field(default, description=OPTIONS[name].help)


if TYPE_CHECKING:
    PlanForm = _Files
else:
    PlanForm = create_model(
        "PlanForm",
        __base__=_Files,
        __doc__="A sales file, and the options of `sidebandit plan`.",
        **option_fields(OPTIONS),
    )


class Order(BaseModel, extra="allow"):
    """It also has each column of `by`, as text."""

    date: str = Field(description="The day on which it arrives.")
    level: float = Field(description="How much to order.")
    expected_demand: float
    demand_low: float = Field(description="With `demand_high`, the range that holds on 9 days in 10.")
    demand_high: float
    sell_out_chance: float
    expected_waste: float
    reason: str
    order_by: str | None = Field(
        None, description="The evening on which to order. It and the next three come with `stock`."
    )
    on_shelf: float | None = Field(None, description="On the morning after the last sales, without what has expired.")
    on_order: float | None = Field(None, description="Already ordered, and arriving before `date`.")
    lasts_until: str | None = Field(None, description="The demand and the sell-out chance are from `date` to this day.")


class ProjectedStock(BaseModel, extra="allow"):
    """One series on one coming day. It also has each column of `by`, as text."""

    date: str
    arriving: float = Field(description="That morning, the planned orders included.")
    stock: float = Field(description="Expected at closing, before anything expires.")
    stock_low: float = Field(description="With `stock_high`, the range that holds 9 times in 10.")
    stock_high: float


class OrderSheet(BaseModel):
    orders: list[Order]
    notes: list[str]
    stock: list[ProjectedStock] = Field([], description="Only where stock keeps or is ordered ahead.")


@router.post(
    "/plan",
    response_model=OrderSheet,
    responses={200: {"content": {_MEDIA_TYPES["csv"]: {}, _MEDIA_TYPES["xlsx"]: {}}}},
)
async def plan(form: Annotated[PlanForm, Form(media_type="multipart/form-data")]) -> Response:
    """Work out the next days' orders from a sheet of sales. Nothing is stored."""
    front = API if current_front.get() is API else ORDERS_PAGE
    async with background.on_disk(form.file) as sales, background.on_disk(form.future) as future:
        content = await background.run(order_sheet, sales, form.options(), future, form.format, front)
    saved_as = {} if form.format == "json" else {"Content-Disposition": f'attachment; filename="orders.{form.format}"'}
    return Response(content, headers=saved_as, media_type=_MEDIA_TYPES[form.format])


def order_sheet(sales: Upload, options: PlanOptions, future: Upload | None, ending: str, front: Front) -> bytes:
    found = spelled(plan_file(sales, options, future), front)
    if ending == "json":
        return json.dumps(orders.document(found), allow_nan=False).encode()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"orders.{ending}")
        save_orders(found, path)
        return path.read_bytes()
