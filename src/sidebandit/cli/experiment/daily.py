"""`sidebandit experiment`: the commands of a day's work. `files` has those that read or write a file."""

from typing import Annotated

from typer import Option

import sidebandit as sb
from sidebandit.cli.options import AsJson, Database, ExperimentName, Report
from sidebandit.cli.output import say, say_lines, show_json
from sidebandit.cli.presenting import present

DecisionId = Annotated[int | None, Option("--id", metavar="N", help="The decision.  [default: the only pending one]")]
Date = Annotated[
    str | None, Option(metavar="DAY", help="The day that the decision is for. Its imported row is the same round.")
]
Context = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="A feature's value, or nothing after = if it is missing; repeat it."),
]


def ask(
    database: Database,
    name: ExperimentName = None,
    count: Annotated[int, Option(metavar="N", help="Several decisions at once.")] = 1,
    available: Annotated[list[str] | None, Option(metavar="ACTION", help="Choose among these; repeat it.")] = None,
    key: Annotated[
        str | None, Option(metavar="TEXT", help="The same key gets the same decision: use the date.")
    ] = None,
    date: Date = None,
    context: Context = None,
    as_json: AsJson = False,
) -> None:
    """What should I do next?"""
    from sidebandit.workflows.experiments import context_of, open_experiment

    with open_experiment(database, name) as experiment:
        decisions = experiment.ask_many(
            count, available, key=key, date=date, context=context_of(experiment, context, is_needed=True)
        )
    if as_json:
        show_json(decisions[0]._asdict() if count == 1 else [each._asdict() for each in decisions])
    else:
        say_lines(*(f"Decision {each.id}: choose {each.action}." for each in decisions))


def tell(
    database: Database,
    name: ExperimentName = None,
    decision: DecisionId = None,
    outcome: Annotated[
        float | None,
        Option(
            "--sold",
            "--outcome",
            metavar="N",
            help="In a scenario: the sales, what the job needed, the best rival's price, or the highest bid.",
        ),
    ] = None,
    cut_off: Annotated[
        bool,
        Option(
            "--cut-off",
            help="The outcome lay beyond the level: it sold out, the job hit its cap, or a price was lower.",
        ),
    ] = False,
    won: Annotated[bool, Option("--won", help="The bid won, or the lot sold, and no price was shown.")] = False,
    lost: Annotated[bool, Option("--lost", help="The bid lost, or the lot did not sell.")] = False,
    second: Annotated[
        float | None, Option(metavar="N", help="For a reserve: the second bid, beside --outcome or --won.")
    ] = None,
    reading: Annotated[list[str] | None, Option(metavar="ACTION=VALUE", help="What was seen; repeat it.")] = None,
    sigma: Annotated[
        list[str] | None,
        Option(metavar="[ACTION=]X", help="The readings' own noise, if not the usual; or repeat it by action."),
    ] = None,
    blind: Annotated[bool, Option("--nothing", help="The action was played and showed nothing.")] = False,
    played: Annotated[str | None, Option(metavar="ACTION", help="What was really done, if not what was asked.")] = None,
    correct: Annotated[
        bool, Option("--correct", help="Replace the answer to a decision, by default the last.")
    ] = False,
    expire: Annotated[bool, Option("--expire", help="No answer will come.")] = False,
    withdraw: Annotated[
        bool, Option("--withdraw", help="Take back the answer to the decision with this --id.")
    ] = False,
    date: Date = None,
    as_json: AsJson = False,
) -> None:
    """Report what happened."""
    from sidebandit.workflows.experiments import open_experiment
    from sidebandit.workflows.telling import Happened, tell_decision

    happened = Happened(outcome, cut_off, won, lost, second, reading or [], blind, expire, sigma or [], withdraw, date)
    happened.check()
    with open_experiment(database, name) as experiment:
        done, sentence = tell_decision(experiment, decision, happened, played, correct)
    if as_json:
        show_json(done._asdict())
    else:
        say_lines(sentence)


def status(
    database: Database,
    name: ExperimentName = None,
    tolerance: Annotated[float, Option(metavar="X", help="A loss a round that is too small to matter.")] = 0.0,
    confidence: Annotated[float, Option(metavar="P", help="Of the intervals and of the verdict.")] = 0.95,
    context: Context = None,
    as_json: AsJson = False,
    report: Report = None,
) -> None:
    """Which action is best so far, and is that settled?"""
    from sidebandit.workflows.experiments import context_of, experiment_status, open_experiment

    with open_experiment(database, name) as experiment:
        answer = experiment_status(experiment, tolerance, confidence, context_of(experiment, context))
    present(answer, as_json, report)


def list_experiments(database: Database, as_json: AsJson = False) -> None:
    """The experiments in a database."""
    names = sb.Experiment.names(database)
    if as_json:
        show_json({"experiments": names})
    else:
        say("\n".join(names))
