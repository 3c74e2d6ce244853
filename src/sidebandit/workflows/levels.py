"""The levels to choose from: as a user writes them, or from the data."""

import math
import re
from decimal import Decimal, InvalidOperation
from itertools import pairwise

import numpy as np

from sidebandit.errors import InputError, shown
from sidebandit.model.arrays import Floats
from sidebandit.model.sense import MAXIMIZE
from sidebandit.scenarios import Bid, Scenario
from sidebandit.scenarios.scenario import MOST_LEVELS, with_levels

_USUAL_LEVELS, _SEARCHED_AT_ONCE = 60, 500
_MARGIN = 0.2  # of the levels beyond the usual outcomes
_FAR = 5  # times the upper quartile: such outcomes do not stretch the levels
_PLAIN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,'’_\s])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d*)?")


def parse_number(text: str, what: str) -> float:
    """A number as people type it: with a decimal point or comma, marks between thousands, or a currency's sign.

    >>> [parse_number(text, "--price") for text in ("0,45", "1.200,50", "$ 1,200.50")]
    [0.45, 1200.5, 1200.5]
    """
    try:
        return float(_decimal(text, what))
    except InvalidOperation:
        raise InputError(f"{what} is {shown(text)}. Give a number, such as 12 or 0.4.") from None


def parse_levels(text: str) -> list[float]:
    """`4:48:4` for 4, 8, ..., 48, or a list such as `10,20,50` or `0,5; 1; 2`."""
    is_range = ":" in text
    try:
        parts = text.split(":") if is_range else _listed(text)
        _refuse_points_of_thousands(parts)
        numbers = [_decimal(part, "A number in --levels") for part in parts]
        levels = [_plain(float(value)) for value in (_range(*numbers) if is_range else numbers)]
    except (ArithmeticError, TypeError):
        raise InputError(
            f"--levels {text!r:.60}: write FIRST:LAST:STEP, such as 4:48:4, or a list, such as 10,20,50."
        ) from None
    if len(levels) > MOST_LEVELS:
        raise InputError(f"--levels {text:.60} gives over {MOST_LEVELS:,} levels, the limit. Use a larger step.")
    return levels


def _decimal(text: str, what: str) -> Decimal:
    bare = text.strip().strip("$€£¥").strip().replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", bare):
        raise _two_readings(what, bare)
    grouped = _GROUPED.fullmatch(bare)
    if grouped and not _PLAIN.fullmatch(bare):
        bare = bare.replace(grouped["mark"], "")
    if not _PLAIN.fullmatch(bare):
        raise InvalidOperation
    return Decimal(bare.replace(",", "."))


def _refuse_points_of_thousands(parts: list[str]) -> None:
    """Few write 1.200 for 1.2, unless to line it up with a number such as 0.125."""
    pointed = [part.strip() for part in parts if "." in part]
    if pointed and all(re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", part) for part in pointed):
        raise _two_readings("A number in --levels", pointed[0])


def _two_readings(what: str, text: str) -> InputError:
    whole = re.sub("[.,]", "", text)
    fraction = float(text.replace(",", "."))
    return InputError(f"{what} is {text}, which could be {whole} or {fraction:g}. Write it in one of these ways.")


def _range(first: Decimal, last: Decimal, step: Decimal = Decimal(1)) -> list[Decimal]:
    if step <= 0 or last < first:
        raise InvalidOperation
    return [first + step * k for k in range(int(min((last - first) / step, Decimal(MOST_LEVELS))) + 1)]


def _listed(text: str) -> list[str]:
    """A comma may part two levels or stand inside one. Where both make sense, the list is refused."""
    text = text.strip(" ,;")
    if ";" in text:
        return text.split(";")
    if re.search(r"\d\s+\d", text) and not re.search(r",\s", text):
        raise InvalidOperation
    at_commas = [part.strip() for part in text.split(",")]
    at_spaces = re.split(r"\s*,\s+", text)
    has_inner_commas = 1 < len(at_spaces) < len(at_commas)
    if has_inner_commas and not _is_in_order(at_commas) and _is_in_order(at_spaces):
        return at_spaces
    is_cut_up = any(re.fullmatch(r"0\d+", part) for part in at_commas[1:])
    if not _is_in_order(at_commas):
        joined = re.findall(r"\b\d\d?(?:,\d{3}\b)+|\d+,(?:5|25|75)\b|[\d.]+", text)
        is_cut_up |= len(joined) > 1 and _is_in_order([re.sub(r",(?=\d{3})", "", part) for part in joined])
    if is_cut_up or (has_inner_commas and (_is_in_order(at_spaces) or not _is_in_order(at_commas))):
        raise InputError(
            f"--levels {text!r:.60}: a comma could part two levels or belong to a number. Put semicolons between the "
            "levels, and no mark between thousands, such as 0.5; 10; 1200."
        )
    return at_commas


def _is_in_order(parts: list[str]) -> bool:
    """Whether these are numbers that rise or fall throughout."""
    if not all(_PLAIN.fullmatch(part) for part in parts):
        return False
    values = [float(part.replace(",", ".")) for part in parts]
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def with_levels_for(scenario: Scenario, outcomes: Floats, stocked: Floats | None) -> Scenario:
    """If the scenario has no levels: round ones over the usual outcomes, and the one that did best in the history."""
    if scenario.levels:
        return scenario
    seen, tried = _finite(outcomes), _finite(np.zeros(0) if stocked is None else stocked)
    if not len(seen) and 0 < len(np.unique(tried)) <= _USUAL_LEVELS and scenario.reveals == "higher":
        return with_levels(scenario, map(_plain, np.unique(tried)))  # wins and losses say little in between
    amounts = np.r_[seen, tried]
    scale = _ticks_per_unit(amounts)
    ticks = np.round(amounts * scale, 6)
    distinct = np.unique(ticks)
    above = np.floor(distinct) + 1 if isinstance(scenario, Bid) else np.ceil(distinct)  # a bid must beat the rival's
    best = _best_of(np.unique(np.r_[0, np.floor(distinct), above]) / scale, scenario, outcomes, stocked)
    grid = _round_grid(ticks[: len(seen)] if len(seen) else ticks, round(best * scale)) / scale
    if isinstance(scenario, Bid):
        grid = grid[: np.searchsorted(grid, scenario.value) + 1]
    return with_levels(scenario, map(_plain, grid))


def _ticks_per_unit(amounts: Floats) -> float:
    """Whole numbers for whole data; otherwise a power of ten that resolves a hundredth of the usual spread."""
    if (amounts % 1 == 0).all():
        return 1.0
    low, middle, high = np.quantile(amounts[amounts > 0], [0.25, 0.5, 0.75])
    spread = np.clip(high - low, middle / 1000, middle) if high > low else middle
    return 10.0 ** min(max(2 - math.floor(math.log10(max(spread, 1e-100))), 0), 100)


def _best_of(candidates: Floats, scenario: Scenario, outcomes: Floats, stocked: Floats | None) -> float:
    """Too many candidates are searched coarsely, and then between the neighbours of the best."""
    from sidebandit.simulation.replay import fit_history  # it loads the policies, which `parse_levels` does without

    while True:
        places = np.unique(np.linspace(0, len(candidates) - 1, _SEARCHED_AT_ONCE).round().astype(int))
        fits = fit_history(outcomes, with_levels(scenario, candidates[places].tolist()), stocked, MAXIMIZE)
        best = int(np.sum([np.where(fit.judged, fit.chances @ fit.table, -np.inf) for fit in fits], axis=0).argmax())
        if len(places) == len(candidates):
            return float(candidates[best])
        candidates = candidates[places[max(best - 1, 0)] : places[min(best + 1, len(places) - 1)] + 1]


def _round_grid(ticks: Floats, best: float) -> Floats:
    """It holds `best`, with a level on either side unless that is 0."""
    usual = ticks[ticks <= _FAR * np.quantile(ticks[ticks > 0], 0.75)] if ticks.any() else np.zeros(1)
    low, high = np.quantile(usual, [0.01, 0.99])
    margin = _MARGIN * min(high, 5 * (high - low) or high)
    low, high = max(min(low, best) - margin, 0), max(high, best) + margin
    least = max((high - low) / _USUAL_LEVELS, 1)
    step = min(each for digit in (1, 2, 5, 10) if (each := digit * 10.0 ** math.floor(math.log10(least))) >= least)
    first = max(min(low // step, math.ceil(best / step) - 1), 0)
    last = max(math.ceil(high / step), best // step + 1)
    return np.unique(np.r_[(first + np.arange(last - first + 1)) * step, best])


def _finite(values: Floats) -> Floats:
    """Of each round's first number, those that are amounts."""
    first = values[:, 0] if values.ndim == 2 else values
    return np.asarray(first[np.isfinite(first) & (first >= 0)])


def _plain(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else float(value)
