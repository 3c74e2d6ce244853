"""Write the sample grocer's sheet and coming deliveries: python benchmarks/grocer_sample.py

The demand is real: that of four series of the sample bakery, under other names. All else is made up. The shelf is
simulated, for a grocer who orders up to what the same weekdays sold in the last four weeks, plus a safety stock.
"""

import math
from pathlib import Path
from typing import NamedTuple

import pandas as pd

DATA = Path(__file__).parents[1] / "src/sidebandit/data"
FIRST_DAY = "2018-11-05"  # the shelf runs for the months before it too, so that the sheet starts in mid-life
MARGIN = 1.15
SAFETY = 1.5  # standard deviations of a Poisson count, which matter for the slow sellers
DAY = pd.Timedelta(days=1)


class Item(NamedTuple):
    name: str
    series: tuple[int, int]  # the bakery's store and product
    price: float
    cost: float
    lead_time: int = 0
    shelf_life: float = 1
    delivery_days: str = ""
    holding: float = 0
    minimum_order: int = 0

    def can_arrive(self, day: pd.Timestamp) -> bool:
        return not self.delivery_days or f"{day:%a}" in self.delivery_days


ITEMS = [
    Item("bread", (17, 110), 3, 1.2),
    Item("milk", (17, 109), 1.2, 0.8, lead_time=2, shelf_life=7, delivery_days="Tue,Fri"),
    Item("salad", (4, 110), 2.5, 1.4, lead_time=1, shelf_life=3),
    Item(
        "coffee", (4, 101), 9, 6, lead_time=3, shelf_life=math.inf, delivery_days="Thu", holding=0.03, minimum_order=12
    ),
]


def order_for(item: Item, arrival: pd.Timestamp, today: pd.Timestamp, sold: dict, in_hand: int) -> int:
    """`in_hand` is what is on the shelf and on the way."""
    end = arrival
    while not item.can_arrive(end + DAY):
        end += DAY
    usual = 0.0
    for day in pd.date_range(today + DAY, end):
        alike = [units for past, units in sold.items() if past.weekday() == day.weekday()][-4:]
        usual += sum(alike) / len(alike)
    wanted = math.ceil(MARGIN * usual + SAFETY * math.sqrt(usual) - in_hand)
    return max(wanted, item.minimum_order) if wanted > 0 else 0


def run_shelf(item: Item, demand: pd.Series) -> tuple[list[dict], list[dict]]:
    """The open days' rows, and those of what is on order at the end. The oldest units sell first."""
    sold = demand.iloc[:28].to_dict()
    shelf: dict[pd.Timestamp, int] = {}  # by the day of arrival
    ordered: dict[pd.Timestamp, int] = {}
    rows = []
    for today in pd.date_range(demand.index[28], demand.index[-1]):
        delivered = ordered.pop(today, 0)
        if today in demand.index:
            shelf[today] = delivered
            sold[today] = 0
            for arrival, units in shelf.items():
                taken = min(units, demand[today] - sold[today])
                shelf[arrival] -= taken
                sold[today] += taken
            left = sum(shelf.values())
            rows.append({"date": today, "item": item.name, "delivered": delivered, "sold": sold[today], "left": left})
        shelf = {arrival: units for arrival, units in shelf.items() if (today - arrival).days + 1 < item.shelf_life}
        arrival = today + (1 + item.lead_time) * DAY
        is_closed = arrival < demand.index[-1] and arrival not in demand.index
        if item.can_arrive(arrival) and not is_closed and today < demand.index[-1]:  # tonight's is for the planner
            ordered[arrival] = order_for(item, arrival, today, sold, sum(shelf.values()) + sum(ordered.values()))
    return rows, [{"date": day, "item": item.name, "delivered": units} for day, units in ordered.items()]


def terms_of(item: Item) -> dict[str, str]:
    terms = {name: value for name, value in item._asdict().items() if name not in ("name", "series")}
    texts = {name: f"{value:g}" if isinstance(value, float) else str(value) for name, value in terms.items() if value}
    return texts | ({"shelf_life": "keeps"} if math.isinf(item.shelf_life) else {})


def main() -> None:
    bakery = pd.read_csv(DATA / "bakery.csv", parse_dates=["date"], index_col=["store", "product", "date"]).sort_index()
    days = []
    coming = []
    for item in ITEMS:
        rows, on_order = run_shelf(item, bakery.loc[item.series, "demand"])
        days += [row | terms_of(item) for row in rows]
        coming += on_order
    sheet = pd.DataFrame(days).sort_values("date", kind="stable")
    sheet[sheet["date"] >= FIRST_DAY].to_csv(DATA / "grocer.csv", index=False)
    pd.DataFrame(coming).sort_values("date").to_csv(DATA / "grocer_coming.csv", index=False)


if __name__ == "__main__":
    main()
