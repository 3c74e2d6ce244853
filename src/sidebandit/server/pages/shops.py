"""The pages of a shop. Their scripts make every change through the API."""

import asyncio
import json
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from sidebandit.errors import NotFoundError, shown
from sidebandit.messages import spelled
from sidebandit.planning.options import OPTIONS
from sidebandit.planning.sheets.series import shop_column
from sidebandit.report import shop as view
from sidebandit.server import background
from sidebandit.server.api.shops_bodies import SETTINGS
from sidebandit.server.pages.layout import templates
from sidebandit.server.pages.orders import page_sheet
from sidebandit.server.spelling import ORDERS_PAGE
from sidebandit.shops.shop import Shop
from sidebandit.workflows.shop import evening_of

router = APIRouter(prefix="/shops", include_in_schema=False)
PARTS = {
    each: each.capitalize() for each in ("evening", "lists", "leftovers", "products", "calendar", "files", "settings")
}


@router.get("")
async def page(
    request: Request,
    name: str | None = None,
    part: Annotated[str, Query(pattern=f"^({'|'.join(PARTS)})$")] = "evening",
    days: int | None = None,
) -> Response:
    """All shops, or a part of one."""
    background.warm_up()
    names = await asyncio.to_thread(Shop.names, request.app.state.settings.database)
    if name is None:
        return templates.TemplateResponse(request, "shops/list.html", {"names": names})
    if name not in names:
        raise NotFoundError(f"There is no shop {shown(name)}. Choose one under “Shops”.")
    values = {
        "name": name,
        "api": f"api/shops/{quote(name, safe='')}",
        "query": {"name": name} if days is None else {"name": name, "days": days},
        "part": part,
        "parts": PARTS,
        "options": {name: OPTIONS[name] for name in SETTINGS},
    }
    return templates.TemplateResponse(request, f"shops/{part}.html", values)


@router.get("/evening")
async def evening(request: Request, name: str, days: int = 1) -> Response:
    content = await background.run(evening_json, request.app.state.settings.database, name, days)
    return Response(content, media_type="application/json")


@router.get("/shop-column")
async def place_of_shop(by: Annotated[list[str], Query()]) -> int | None:
    """Which of these columns names the shop, as the planner sees it."""
    return shop_column(by)


def evening_json(database: str, name: str, days: int) -> str:
    """The API's evening with the last upload, and with its orders as the page's sheet. It runs in the background."""
    with Shop.open(database, name) as shop:
        found = evening_of(shop, days)
        document: dict[str, Any] = spelled(view.document(found), ORDERS_PAGE) | {"sheet": None, "upload": None}
        if found.plan is not None:
            plan = found.plan._replace(orders=found.plan.orders.assign(is_due=found.is_due))
            document |= {"sheet": page_sheet(plan, shop.order_sheet(days).engine), "orders": None, "stock": None}
        latest = next((each for each in reversed(shop.uploads()) if not each.is_undone), None)
    if latest:
        notes = spelled(latest.notes, ORDERS_PAGE)
        document["upload"] = {
            "number": latest.number,
            "label": latest.label,
            "text": view.on_added(latest),
            "notes": notes,
        }
    return json.dumps(document, allow_nan=False)
