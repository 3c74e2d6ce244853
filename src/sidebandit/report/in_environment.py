"""The account of runs in an environment, or by learners with options. No lower bound speaks of those."""

from functools import partial

from sidebandit.environments.world import Comparator, World
from sidebandit.messages import Message
from sidebandit.report.account import FEEDBACK, PLAYS, REGRET, Account, Chart
from sidebandit.report.results import document, model_of, regret_section, savings, verdict
from sidebandit.simulation.agent import LearnerOptions
from sidebandit.simulation.results import Results, reference_of

_FIXED_MEANS = Message("The policies take the means to be fixed. Compare with `drift`, or `features` for contexts.")


def account_in(results: Results, title: str, label: str, world: World, options: LearnerOptions) -> Account:
    """`label` is the environment as the user wrote it."""
    noun = world.scenario.wording.level if world.scenario else "action"
    against = "playing the best from the start"
    if not world.has_fixed_means:
        against = world.comparator.value
        first = ["The means change from round to round."] if results.best is None else verdict(results, "fixed action")
    elif results.best is None:
        against = "playing its run's best from the start"
        first = ["Each run has means of its own."]
    else:
        first = verdict(results, noun)

    assumptions = [] if label else [model_of(world.problem)]
    if options.features:
        assumptions.append("The policies see each round's context before they play.")
    if options.drift:
        assumptions.append("The policies allow for means that move, and learn how fast.")
    elif world.path and world.comparator is Comparator.EACH_ROUND and not options.features:
        assumptions.append(_FIXED_MEANS)
    if options.explore:
        assumptions.append(f"A share of {options.explore:g} of the decisions is left to chance.")
    if options.window:
        assumptions.append(f"The policies are told only successes, and count silence as 0 after {options.window}.")
    details = {"environment": None, **options_document(options), "explore": options.explore}
    if options.window:
        details["window"] = options.window.length
    sections = [regret_section(results, against)]
    told = Account(title, [*first, *savings(results)], sections, assumptions, document(results) | details)
    return with_environment(told, label)


def with_environment(account: Account, label: str) -> Account:
    if not label:
        return account
    return account._replace(
        assumptions=[f"The truth follows the environment {label}.", *account.assumptions],
        document=account.document | {"environment": label},
    )


def options_document(options: LearnerOptions) -> dict[str, object]:
    return {"features": options.features and options.features.given, "drift": options.drift}


def illustrated(account: Account, results: Results) -> Account:
    """The curves go with the section on regret, or else with the first."""
    from sidebandit import figures
    from sidebandit.report import charts

    titles = [section.title for section in account.sections]
    curves = {label: each.curve for label, each in results.items()}
    regret = Chart(
        "Mean regret over the runs, with a 95% band for that mean.",
        partial(figures.plot_regret, results.rounds, curves, None),
    )
    plays = {label: each.plays.mean(axis=0) for label, each in results.items()}
    return (
        account.adding(REGRET if REGRET in titles else titles[0], regret)
        .adding(PLAYS, charts.plays_chart(results.actions, plays))
        .adding(FEEDBACK, charts.feedback_chart(reference_of(results).problem.feedback))
    )
