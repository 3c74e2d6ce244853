"""Would the planner have helped? The verdict, the totals and the most notable series."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidebandit.messages import Message
from sidebandit.planning.backtesting.outcomes import FEWEST_WEEKS, METHODS, Backtest, Gain, gain_over, has_shelf, sums
from sidebandit.report.account import LISTS_ALL, Account, Section, TextTable
from sidebandit.words import counted

RIVALS = {"shop": "what was really stocked", "rule": "the spreadsheet rule"}
TOTALS = "Side by side"
GAIN = "The gain as it adds up"
SERIES = "Series by series"
_MOST_SERIES = 10
_NEARLY_ALL = 0.9


class Terms(NamedTuple):
    """What a backtest was asked."""

    by: Sequence[str]
    warm_up: int
    knows_sell_outs: bool
    service_level: float | None = None
    has_prices: bool = True


class Scores(NamedTuple):
    days: pd.DataFrame
    series: pd.DataFrame
    total: pd.DataFrame  # indexed by method
    terms: Terms

    @classmethod
    def of(cls, found: Backtest, terms: Terms) -> "Scores":
        days = found.to_frame("days")
        series = found.to_frame("series")
        total = found.to_frame("total")
        if _is_stock_only_on_sell_outs(days):
            series = series[series["method"] != "shop"]
            total = total[total["method"] != "shop"]
        return cls(days, series, total.set_index("method"), terms)

    @property
    def rivals(self) -> list[str]:
        """The first matters most."""
        return [rival for rival in RIVALS if rival in self.total.index]

    @property
    def keeps(self) -> bool:
        """Whether any goods keep overnight."""
        return has_shelf(self.days) and bool((self.days["shelf_life"] > 1).any())

    @property
    def period(self) -> str:
        """What a row stands for."""
        dates = self.days["date"]
        return "week" if has_shelf(self.days) and dates.dt.day_of_week.nunique() == 1 < dates.nunique() else "day"

    def rival_name(self, rival: str) -> str:
        return "the order-up-to rule" if rival == "rule" and self.keeps else RIVALS[rival]

    def ranked(self) -> pd.DataFrame:
        """The first rival's rows, from the planner's largest gain to its least."""
        rows = self.series[self.series["method"] == self.rivals[0]]
        return rows.iloc[np.argsort(-(rows["gain_low"] + rows["gain_high"]).to_numpy(), kind="stable")]

    def planner_beside(self, rival: str, by: list[str]) -> pd.DataFrame:
        """The planner's figures over just the days on which the rival's stock is known."""
        days = self.days[self.days[METHODS[rival]].notna()]
        if not by:
            return pd.DataFrame(sums(days, "planner", np.zeros(len(days), int)))
        return days[by].drop_duplicates().assign(**sums(days, "planner", days.groupby(by, sort=False).ngroup()))

    def name(self, row: Any) -> str:
        return " / ".join(str(row[column]) for column in self.terms.by)


def _is_stock_only_on_sell_outs(days: pd.DataFrame) -> bool:
    """Some shops write the stock down only when it runs out. On those days any shop looks perfect."""
    is_given = days["stocked"].notna()
    is_often_missing = 0 < is_given.mean() < _NEARLY_ALL
    return bool(is_often_missing and days["sold_out"][is_given].mean() >= _NEARLY_ALL)


def backtest_account(scores: Scores, notes: Sequence[str]) -> Account:
    days = scores.days
    terms = scores.terms
    gains = {rival: gain_over(days, rival) for rival in scores.rivals}
    first = f"{days['date'].min():%Y-%m-%d}"
    last = f"{days['date'].max():%Y-%m-%d}"
    count = int((scores.series["method"] == "planner").sum())
    scope = (
        f"That is over {counted(days['date'].nunique(), f'open {scores.period}')}, from {first} to {last}"
        f"{f', in {count:,} series' if count > 1 else ''}. Each order came from the {scores.period}s before it."
    )
    verdicts = [_verdict(scores.rival_name(rival), gain) for rival, gain in gains.items()]
    answer = [*verdicts, *_trade_off(scores), *_service(scores), scope, *_cautions(scores)]
    sections = [_totals(scores), _series(scores)] if count > 1 else [_totals(scores)]
    document = {
        "first": first,
        "last": last,
        "sales_taken_for_demand": not terms.knows_sell_outs,
        "gain_over": {rival: {"verdict": gain.verdict, **gain._asdict()} for rival, gain in gains.items()},
        "total": scores.total.reset_index().to_dict("records"),
        "series": scores.series.to_dict("records"),
        "notes": list(notes),
    }
    return Account("Would the planner have helped?", answer, sections, [*_assumptions(scores), *notes], document)


def _verdict(than: str, gain: Gain) -> str:
    if gain.low == gain.high == 0:
        return f"The planner would have earned the same as {than}."
    if gain.low <= 0 <= gain.high:
        return (
            f"The history cannot tell whether the planner beats {than}. It would have earned between "
            f"{_more_or_less(gain.low)} and {_more_or_less(gain.high)}, depending on how many more customers came "
            "on the days that sold out."
        )
    least, most = sorted([abs(gain.low), abs(gain.high)])
    ends = _span(least, most, " and ")
    amount = f"between {ends}" if " and " in ends else ends
    side = "more" if gain.low > 0 else "less"
    earned = f"The planner would have earned {amount} {side} than {than}"
    if gain.weeks < FEWEST_WEEKS:
        return f"{earned}, but a test of under {FEWEST_WEEKS} weeks is too short to tell that from luck."
    if gain.verdict == "unclear":
        return f"{earned}, but the weeks differ so much that this may be luck. A longer history would tell more."
    interval = _span(gain.low_with_luck, gain.high_with_luck)
    return f"{earned}. That is too steady to be luck (95% interval for the gain: {interval})."


def _trade_off(scores: Scores) -> list[str]:
    """More profit often means emptier shelves, which a shop should hear with the verdict."""
    if "shop" not in scores.rivals:
        return []
    ours = scores.planner_beside("shop", []).iloc[0]
    theirs = scores.total.loc["shop"]
    return [
        f"Where the shop wasted {_amount(theirs, 'waste')} units and sold out on {_share(theirs, 'sell_outs')} of "
        f"{scores.period}s, the planner would have wasted {_amount(ours, 'waste')} and sold out on "
        f"{_share(ours, 'sell_outs')}."
    ]


def _service(scores: Scores) -> list[str]:
    asked = scores.terms.service_level
    if asked is None:
        return []
    share = _share(scores.total.loc["planner"], "days_met")
    met = f"Asked to meet demand on {100 * asked:g}% of {scores.period}s, it did on {share}."
    if scores.terms.has_prices:
        return [met]
    counts = f"{met} No prices were given, so profits count a price of 1 and a cost of {1 - asked:g}"
    return [counts + (". Give yours for a verdict in your own money." if scores.keeps else ", which suit that.")]


def _cautions(scores: Scores) -> list[str]:
    if not scores.terms.knows_sell_outs:
        return [
            Message(
                "The sales were taken for the full demand. If some days sold out, the figures favour low orders: "
                "give `stocked`, `left_over` or `sold_out`."
            )
        ]
    days = scores.days
    cautions = []
    sold_out = int(days["sold_out"].sum())
    if sold_out:
        cautions.append(
            f"The history sold out in {sold_out:,} of its {len(days):,} rows, where nobody knows what more would have "
            "sold. So a range runs from no further customer to enough for any stock."
        )
    if scores.keeps and "shop" in scores.rivals:
        missing = scores.total.loc["shop", "waste_high"] - scores.total.loc["shop", "waste_low"]
        if missing > 0:
            cautions.append(
                f"The shop's counts missed {_span(missing, missing)} units that were neither sold nor past their shelf "
                "life. Its figures run from none to all of them being waste that better orders could have avoided."
            )
    known = int(days["stocked"].notna().sum())
    if _is_stock_only_on_sell_outs(days):
        cautions.append("The real stock is given almost only where it sold out, so the shop's own result is unknown.")
    elif 0 < known < len(days):
        cautions.append(
            f"The real stock is given in {known:,} of {len(days):,} rows. The shop's figures, and the gain over it, "
            "count only those, so do not compare its totals with the others'."
        )
    return cautions


def _totals(scores: Scores) -> Section:
    periods = f"{scores.period.title()}s"
    methods = [row for _, row in scores.total.iterrows()]
    rows = [
        ["Profit", *(_amount(row, "profit") for row in methods)],
        ["Waste, in units", *(_amount(row, "waste") for row in methods)],
        [f"{periods} sold out", *(_share(row, "sell_outs") for row in methods)],
        [f"{periods} with all demand met", *(_share(row, "days_met") for row in methods)],
    ]
    rule = "The spreadsheet rule orders from the last eight same weekdays, and counts a sell-out as a fifth more."
    if has_shelf(scores.days):
        rows.insert(2, ["Lost sales, in units", *(_amount(row, "lost_sales") for row in methods)])
    if scores.keeps:
        rows.insert(3, ["Mean stock at closing", *(_amount(row, "mean_stock") for row in methods)])
        if scores.days["holding"].any():
            rows.insert(1, ["Holding, taken off that", *(_amount(row, "holding_cost") for row in methods)])
        rule = (
            "The rule orders up to the usual sales until the next delivery, plus a safety stock, less what is here and "
            f"coming. It goes by the last eight {'weeks' if scores.period == 'week' else 'same weekdays'}."
        )
    return Section(TOTALS, [rule], TextTable(["", *map(str.capitalize, scores.total.index)], rows))


def _series(scores: Scores) -> Section:
    ranked = scores.ranked()
    by = list(scores.terms.by)
    rival = scores.rivals[0]
    ahead = int((ranked["gain_low"] > 0).sum())
    behind = int((ranked["gain_high"] < 0).sum())
    text = f"Against {scores.rival_name(rival)}, the planner is ahead in {ahead:,} series and behind in {behind:,}"
    rest = len(ranked) - ahead - behind
    text += f"; {rest:,} {'is' if rest == 1 else 'are'} level or cannot be told." if rest else "."
    text += " One series alone may owe that to luck."
    if len(ranked) > _MOST_SERIES:
        text += f" Here are the {_MOST_SERIES // 2} best and the {_MOST_SERIES // 2} worst" + LISTS_ALL + "."
        ranked = pd.concat([ranked.head(_MOST_SERIES // 2), ranked.tail(_MOST_SERIES // 2)])
    own = ranked[by].merge(scores.planner_beside(rival, by), on=by)
    rows = [
        [
            scores.name(theirs),
            _amount(theirs, "gain"),
            _amount(ours, "waste"),
            _amount(theirs, "waste"),
            _share(ours, "days_met"),
            _share(theirs, "days_met"),
        ]
        for (_, ours), (_, theirs) in zip(own.iterrows(), ranked.iterrows(), strict=True)
    ]
    met = f"{scores.period}s met"
    header = [" / ".join(by), "Gain", "Waste", f"{rival.title()}'s waste", met.capitalize(), f"{rival.title()}'s {met}"]
    return Section(SERIES, [text], TextTable(header, rows))


def _assumptions(scores: Scores) -> list[str]:
    when = "when the order is placed" if has_shelf(scores.days) else "the evening before"
    overnight = ", and nothing keeps overnight" if not scores.keeps else ""
    shelves = [
        "Each method fills its own shelf before it is scored. The stock at the start and at the end counts at its cost."
    ]
    return [
        f"Nothing is scored in the first {counted(scores.terms.warm_up, 'day')}. Then the planner and the rule see "
        "only what their own stock would have sold, and never more than the history shows.",
        *(shelves if scores.keeps else []),
        f"Which days were open, and their features, count as known {when}.",
        f"Demand does not depend on the stock{overnight}. A sell-out costs only its lost sales.",
        "Luck is judged from how the gain varies between stretches of whole weeks. It says nothing of changes to come.",
    ]


def _more_or_less(gain: float) -> str:
    return f"{_span(abs(gain), abs(gain))} {'less' if gain < 0 else 'more'}" if gain else "the same"


def _amount(row: Any, name: str) -> str:
    return _span(row[f"{name}_low"], row[f"{name}_high"])


def _share(row: Any, name: str) -> str:
    ends = (f"{100 * row[f'{name}_{end}'] / row['days']:.0f}" for end in ("low", "high"))
    return "\N{EN DASH}".join(dict.fromkeys(ends)) + "%"


def _span(low: float, high: float, joint: str = " to ") -> str:
    """Whole numbers from 100 up, and three digits below that."""

    def written(value: float) -> str:
        places = min(6, max(0, 2 - math.floor(math.log10(abs(value))))) if value else 0
        return f"{round(value, places) + 0.0:,.15g}"

    if math.isinf(high):
        return f"{written(low)} or more" if low else "unknown"
    return joint.join(dict.fromkeys([written(low), written(high)]))
