"""`sidebandit experiment`: the commands of a day's work. `experiment_files` has those that read or write a file."""

import math
from typing import Annotated, Any

from typer import Option

import sidebandit as sb
from sidebandit.cli.options import AsJson, Database, ExperimentName, Report
from sidebandit.cli.output import say, show_json
from sidebandit.cli.presenting import present
from sidebandit.errors import InputError

DecisionId = Annotated[int | None, Option("--id", metavar="N", help="The decision.  [default: the only pending one]")]


def ask(
    database: Database,
    name: ExperimentName = None,
    count: Annotated[int, Option(metavar="N", help="Several decisions at once.")] = 1,
    available: Annotated[list[str] | None, Option(metavar="ACTION", help="Choose among these; repeat it.")] = None,
    key: Annotated[
        str | None, Option(metavar="TEXT", help="The same key gets the same decision: use the date.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """What should I do next?"""
    from sidebandit.workflows.experiments import open_experiment

    with open_experiment(database, name) as experiment:
        decisions = experiment.ask_many(count, available, key=key)
    if as_json:
        show_json(decisions[0]._asdict() if count == 1 else [each._asdict() for each in decisions])
    else:
        say(*(f"Decision {each.id}: choose {each.action}." for each in decisions))


def tell(
    database: Database,
    name: ExperimentName = None,
    decision: DecisionId = None,
    outcome: Annotated[
        float | None,
        Option("--sold", "--outcome", metavar="N", help="In a scenario: the sales, or what the job needed."),
    ] = None,
    cut_off: Annotated[bool, Option("--cut-off", help="In a scenario: it sold out, or the job hit its cap.")] = False,
    reading: Annotated[list[str] | None, Option(metavar="ACTION=VALUE", help="What was seen; repeat it.")] = None,
    blind: Annotated[bool, Option("--nothing", help="The action was played and showed nothing.")] = False,
    played: Annotated[str | None, Option(metavar="ACTION", help="What was really done, if not what was asked.")] = None,
    correct: Annotated[
        bool, Option("--correct", help="Replace the answer to a decision, by default the last.")
    ] = False,
    expire: Annotated[bool, Option("--expire", help="No answer will come.")] = False,
    as_json: AsJson = False,
) -> None:
    """Report what happened."""
    from sidebandit.workflows.experiments import open_experiment

    if sum([outcome is not None, cut_off, bool(reading), blind, expire]) != 1:
        raise InputError("Give one of --sold, --outcome, --cut-off, --reading, --nothing and --expire.")
    answer = math.inf if cut_off else outcome if outcome is not None else _readings(reading or [])
    with open_experiment(database, name) as experiment:
        done = (
            experiment.expire(decision)
            if expire
            else [experiment.tell(decision, answer, played=played, correct=correct)]
        )
    if not done:
        raise InputError(
            f"Decision {decision} is not pending, so it cannot expire. To change its answer, use --correct."
        )
    if as_json:
        show_json(done[0]._asdict())
    else:
        told = "cut off" if cut_off else f"{outcome:g}" if outcome is not None else ", ".join(reading or ["nothing"])
        say(f"Decision {done[0].id} ({played or done[0].action}): {'expired' if expire else 'recorded ' + told}.")


def status(
    database: Database,
    name: ExperimentName = None,
    tolerance: Annotated[float, Option(metavar="X", help="A loss a round that is too small to matter.")] = 0.0,
    confidence: Annotated[float, Option(metavar="P", help="Of the intervals and of the verdict.")] = 0.95,
    as_json: AsJson = False,
    report: Report = None,
) -> None:
    """Which action is best so far, and is that settled?"""
    from sidebandit.workflows.experiments import experiment_status, open_experiment

    with open_experiment(database, name) as experiment:
        answer = experiment_status(experiment, tolerance, confidence)
    present(answer, as_json, report)


def list_experiments(database: Database, as_json: AsJson = False) -> None:
    """The experiments in a database."""
    names = sb.Experiment.names(database)
    if as_json:
        show_json({"experiments": names})
    else:
        say("\n".join(names))


def _readings(texts: list[str]) -> dict[str, Any]:
    readings = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        try:
            readings[name] = float(value)
        except ValueError:
            raise InputError(f"--reading {text}: write the action and a number, such as north=0.7.") from None
    if len(readings) < len(texts):
        raise InputError("--reading names an action twice. Give each once.")
    return readings
