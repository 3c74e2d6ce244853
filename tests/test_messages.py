"""A message names fields, and each front end spells them its own way."""

import ast
import inspect
import pickle
import re
from functools import cache

import pytest
import typer
from support import ROOT

import sidebandit as sb
from sidebandit.cli import app as commands
from sidebandit.cli.output import COMMAND, as_flag
from sidebandit.messages import PYTHON, Message, about, by_front, joined, mention, mentions, spelled, warn
from sidebandit.report.account import Account, Section
from sidebandit.server.api.plans import PlanForm
from sidebandit.server.app import create_app
from sidebandit.server.settings import Settings
from sidebandit.server.spelling import API, ORDER_LABELS, ORDERS_PAGE

SOURCE = ROOT / "src/sidebandit"
FIELD = re.compile(r"`(\w+)(=[^`]+)?`")
ABOVE_THE_LIBRARY = ("cli", "server", "workflows", "report")
LIBRARY = tuple(f"{each.name}/" for each in SOURCE.iterdir() if each.name not in ABOVE_THE_LIBRARY)
NEVER_SHOWN = {
    ("command", "live/decisions.py", "older_than"),  # it refuses a value that the command cannot give
    *((front, "planning/backtesting/run.py", "warm_up") for front in ("api", "page")),  # likewise
    ("python", "tables/formats/delimited.py", "delimiter"),  # likewise
    *(("api", "workflows/telling.py", name) for name in ("nothing", "reading", "sold")),  # the API checks these first
}


@pytest.mark.parametrize(
    ("message", "python", "command", "api", "page"),
    [
        (mention("date_column"), "`date_column`", "--date-column", "`date_column`", "“Date”"),
        (Message("`lines=True`"), "`lines=True`", "--lines", "`lines=true`", "“The rows are till lines”"),
        (Message("`days=28`"), "`days=28`", "--days 28", "`days=28`", "“Days to plan” to 28"),
        (
            Message("`delimiter=';'`"),
            "`delimiter=';'`",
            "--delimiter ';'",
            '`delimiter=";"`',
            "“Separator” to “Semicolon”",
        ),
        (
            Message("`ignore={title}`", title="$(a b)"),
            "`ignore='$(a b)'`",
            "--ignore '$(a b)'",
            '`ignore="$(a b)"`',
            "“Columns to ignore” to “$(a b)”",
        ),
        (by_front(mention("sheet"), python="a DataFrame", page=""), "a DataFrame", "--sheet", "`sheet`", ""),
    ],
)
def test_each_front_end_has_its_spelling(message, python, command, api, page):
    assert message == python
    assert [spelled(message, front) for front in (PYTHON, COMMAND, API, ORDERS_PAGE)] == [python, command, api, page]


@pytest.mark.parametrize("title", ["--by", "`by`", "{path}", "{", "`"])
def test_a_users_text_is_never_parsed(title):
    message = f"{title}: " + Message("{title} is not in `by`.", title=title)
    assert spelled(message, COMMAND) == f"{title}: {title} is not in --by."
    assert [each.name for each in mentions(message, COMMAND)] == ["by"]


def test_fields_outlast_nesting_joining_and_pickling():
    inner = sb.InputError(about("future", Message("Give `start`.")))
    outer = sb.InputError(joined([Message("Row {row:,}: {error}", row=1000, error=inner), "Or " + mention("days")]))
    message = str(pickle.loads(pickle.dumps(outer)))
    assert spelled(message, COMMAND) == "Row 1,000: Give --start. Or --days"
    assert [each.name for each in mentions(message, COMMAND)] == ["future", "start", "days"]


def test_an_account_is_spelled_throughout():
    def account(text):
        return Account("", [text], [Section("", (text,))], [text], {"notes": [text], "count": 1})

    assert spelled(account(mention("by")), COMMAND) == account("--by")


@cache
def modules():
    paths = sorted(SOURCE.rglob("*.py"))
    return {path.relative_to(SOURCE).as_posix(): ast.parse(path.read_text("utf-8")) for path in paths}


def calls(tree, name):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and getattr(node.func, "id", "") == name]


def test_only_the_command_line_spells_a_flag():
    found = {
        (path, flag)
        for path, tree in modules().items()
        if not path.startswith("cli/") and path != "messages.py"
        for node in ast.walk(tree)
        if isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)
        for flag in re.findall(r"(?<![\w-])--[a-z{][a-z-]+", ast.unparse(node))
    }
    assert found == {("server/guards.py", "--allow-host")}  # it tells any client how the server must be started


def test_a_template_is_a_literal_with_a_value_for_each_brace():
    for path, tree in modules().items():
        for call in calls(tree, "Message"):
            place = f"{path}:{call.lineno}"
            template = call.args[0]
            assert isinstance(template, ast.Constant), place
            assert "`" not in FIELD.sub("", template.value), place
            braces = set(re.findall(r"\{(\w+)", template.value.replace("{{", "")))
            given = {each.arg for each in call.keywords}
            assert braces == given or None in given, place  # None stands for **values


def fields_named(node, front):
    """In the wordings that this front end gets."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        function = getattr(node.func, "id", "")
        first = getattr(node.args[0], "value", None) if node.args else None
        if function == "by_front":
            children = [each.value for each in node.keywords if each.arg == front] or node.args
        elif function == "dialect_advice" and front == "python":
            children = []
        elif function == "Message":
            yield from (name for name, _ in FIELD.findall(first))
        elif function == "mention" and isinstance(first, str):
            yield first
    for child in children:
        yield from fields_named(child, front)


def arguments(*things):
    found = set()
    for thing in things:
        methods = inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else []
        for each in [thing, *(method for name, method in methods if not name.startswith("_"))]:
            if getattr(each, "__module__", "") and each.__module__.startswith("sidebandit"):
                is_error = inspect.isclass(each) and issubclass(each, Exception)
                found |= set() if is_error else set(inspect.signature(each).parameters)
    return found


def flags(command):
    own = {flag for each in command.params for flag in each.opts}
    return own.union(*map(flags, getattr(command, "commands", {}).values()))


def api_fields():
    described = create_app(Settings("unused.db")).openapi()
    schemas = described["components"]["schemas"].values()
    operations = [operation for path in described["paths"].values() for operation in path.values()]
    in_queries = {each["name"] for operation in operations for each in operation.get("parameters", [])}
    return in_queries.union(*(schema.get("properties", ()) for schema in schemas))


def test_a_message_names_only_fields_that_its_readers_have():
    root = typer.main.get_command(commands)
    public = [getattr(module, name) for module in (sb, sb.scenarios, sb.policies) for name in module.__all__]
    for_plans = ("planning/", "workflows/planning/", "report/planning/backtest")
    for_experiments = ("live/", "learning/", "estimation/", "workflows/exp", "workflows/tell", "workflows/choices")
    readers = [  # a front end, what it offers, and the modules whose messages it shows
        ("python", arguments(sb.Planner, sb.backtest, sb.scenarios.Stock), ("planning/",)),
        ("command", flags(root.commands["plan"]) | flags(root.commands["backtest"]), for_plans),
        ("api", set(PlanForm.model_fields), ("planning/", "workflows/planning/")),
        ("page", set(ORDER_LABELS), for_plans),
        ("python", arguments(*filter(callable, public)), LIBRARY),
        ("command", flags(root), (*LIBRARY, "workflows/", "report/", "cli/", "server/hosts", "server/running")),
        ("api", api_fields(), (*for_experiments, "tables/", "scenarios/", "server/api/", "report/status")),
    ]
    lacking = {
        (front, path, name)
        for front, offered, shown in readers
        for path, tree in modules().items()
        if path.startswith(shown)
        for name in fields_named(tree, front)
        if (as_flag(name) if front == "command" else name) not in offered
    }
    lacking -= NEVER_SHOWN
    assert not lacking, "\n".join(map(str, sorted(lacking)))


def test_a_warning_is_plain_text():
    with pytest.warns(UserWarning, match="Name `column`") as caught:
        warn(Message("Name `column`."), stacklevel=1)
    assert type(caught[0].message.args[0]) is str
    assert caught[0].filename == __file__
