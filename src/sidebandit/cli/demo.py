from sidebandit.cli.options import AsJson, Jobs, Plot, PolicyNames, Report, Runs, Seed
from sidebandit.cli.output import progress_bar
from sidebandit.cli.presenting import present


def demo(
    policy: PolicyNames = None,
    runs: Runs = 200,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
    plot: Plot = None,
    report: Report = None,
) -> None:
    """See what side observations save a restaurant."""
    from sidebandit.workflows.demo import replay_restaurant

    with progress_bar("Replaying") as progress:
        answer = replay_restaurant(policy, runs=runs, seed=seed, jobs=jobs, progress=progress)
    present(answer, as_json, report, plot)
