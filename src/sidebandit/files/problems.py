"""Problem files."""

from typing import Any, Literal

from pydantic import BaseModel, StrictBool, StrictFloat

from sidebandit.errors import InputError, number, shown, unknown
from sidebandit.files.documents import Items, PathLike, naming, read_document
from sidebandit.files.numbers import parse_levels
from sidebandit.messages import PYTHON, spelled
from sidebandit.model.feedback import Feedback
from sidebandit.model.problem import Problem
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.catalog import built_in
from sidebandit.scenarios.problem import ScenarioProblem

FORMAT_VERSION = 2  # which added scenarios
_SCENARIO_KEYS = {"scenario", "outcomes", "chances"}


class ProblemFile(BaseModel, extra="forbid"):
    """A problem given by its graph."""

    version: Literal[1, 2] = 2
    description: str = ""
    actions: list[Any] | None = None
    sigma: Items[Items[StrictFloat | Literal["inf", "learn"] | None]] | None = None
    edges: Items[tuple[Any, Any, StrictFloat | Literal["learn"]]] | None = None
    exact: StrictBool = False
    means: Items[StrictFloat] | None = None
    bounds: tuple[StrictFloat, StrictFloat] | None = None


class _AnyProblemFile(ProblemFile):
    """Or by a scenario. The API leaves these out: it has fields for a scenario, and simulates nothing."""

    scenario: dict[str, Any] | None = None
    outcomes: Items[StrictFloat | Items[StrictFloat]] | dict[str, Any] | None = None
    chances: Items[StrictFloat] | None = None


def load_problem(path: PathLike) -> Problem:
    """Read a problem file.

    Args:
        path: A file with `sigma` (or sparse `edges`), and optionally `means`, `bounds`, `actions` and `exact`; or with
            a `scenario` and its `outcomes`. It is read as TOML if its name ends in `.toml`, and otherwise as JSON.

    Returns:
        The `Problem`, or the `ScenarioProblem`. Its `means` and `bounds` are None if the file gives none.
    """
    with naming(path):
        file = read_document(path, _AnyProblemFile, FORMAT_VERSION)
        if not file.model_fields_set & _SCENARIO_KEYS:
            return problem_of(file)
        try:
            return _scenario_problem(file)
        except InputError as error:  # the fields that it names are the file's keys, whoever reads the message
            raise InputError(spelled(str(error), PYTHON)) from None


def problem_of(file: ProblemFile) -> Problem:
    if (file.sigma is None) == (file.edges is None):
        raise InputError("Give either `sigma`, the noise matrix, or `edges`, a list of [played, seen, sigma].")
    if file.edges is None:
        feedback = Feedback(file.sigma, file.actions, exact=file.exact)
    elif file.actions is None and file.means is not None:
        raise InputError("With `edges`, the order of `means` is not known. Add `actions`, in that order.")
    else:
        feedback = Feedback.from_edges(file.edges, file.actions, exact=file.exact)
    return Problem(file.means, feedback, file.bounds)


def _scenario_problem(file: _AnyProblemFile) -> ScenarioProblem:
    if file.scenario is None or file.outcomes is None:
        raise InputError("`scenario` and `outcomes` go together. Give both, or neither and no `chances`.")
    if file.version < 2:
        raise InputError("Format version 1 has no scenarios. Write 2 as the `version`.")
    others = sorted(file.model_fields_set - _SCENARIO_KEYS - {"version", "description"})
    if others:
        raise InputError(f"`{others[0]}` follows from the scenario and its outcomes. Leave it out.")
    outcomes = _distribution(file.outcomes) if isinstance(file.outcomes, dict) else file.outcomes
    return ScenarioProblem(_scenario(file.scenario), outcomes, file.chances)


def _scenario(table: dict[str, Any]) -> Scenario:
    settings = dict(table)
    levels = settings.pop("levels", None)
    if not isinstance(levels, str | list):
        raise InputError(f'The scenario\'s `levels` are {shown(levels)}. Give a list, or a range such as "4:48:4".')
    name, parameters = _name_and_numbers(settings, "scenario")
    return built_in(name, parse_levels(levels) if isinstance(levels, str) else levels, parameters)


def _distribution(table: dict[str, Any]) -> Any:
    from scipy import stats  # slow to load

    name, parameters = _name_and_numbers(table, "outcomes")
    families = {
        key: each for key, each in vars(stats).items() if isinstance(each, stats.rv_discrete | stats.rv_continuous)
    }
    if name not in families:
        raise unknown("distribution of scipy.stats", name, families)
    try:
        return families[name](**parameters)
    except TypeError:
        shapes = f"{families[name].shapes}, and " if families[name].shapes else ""
        optional = "loc" if isinstance(families[name], stats.rv_discrete) else "loc and scale"
        raise InputError(f"The parameters of {name} do not fit. It takes {shapes}optionally {optional}.") from None


def _name_and_numbers(table: dict[str, Any], key: str) -> tuple[str, dict[str, float]]:
    name = table.get("name")
    if not isinstance(name, str):
        raise InputError(f"`{key}` is {shown(table)}. Give it a `name`.")
    return name, {each: number(value, f"`{each:.60}`") for each, value in table.items() if each != "name"}
