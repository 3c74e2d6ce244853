"""`sidebandit experiment rename`, `prices` and `delete`."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from sidebandit.cli.options import AsJson, Database, ScenarioCommand, output_path
from sidebandit.cli.output import say, show_json, warn
from sidebandit.errors import InputError
from sidebandit.words import counted

Name = Annotated[str, Argument(help="The experiment.")]
_NOT_PRICES = ("scenario", "levels")


class PricesCommand(ScenarioCommand):
    """With only the scenarios' parameters."""

    @cached_property
    def params(self) -> list[Any]:  # type: ignore[override]
        return [each for each in super().params if each.name not in _NOT_PRICES]

    def invoke(self, ctx: Any) -> Any:
        ctx.params.update(dict.fromkeys(_NOT_PRICES))
        return super().invoke(ctx)


def rename(
    database: Database, name: Name, new_name: Annotated[str, Argument(help="Its new name.")], as_json: AsJson = False
) -> None:
    """Give an experiment another name."""
    from sidebandit.workflows.experiments import open_experiment

    with open_experiment(database, name) as experiment:
        experiment.rename(new_name)
    if as_json:
        show_json({"name": new_name})
    else:
        say(f"Renamed {name} to {new_name}. Programs that find it by name need the new one.")


def prices(context: Context, database: Database, name: Name, as_json: AsJson = False) -> None:
    """Correct a scenario's prices. Every round, past and future, is valued at the new ones."""
    from sidebandit.workflows.experiments import correct_prices, open_experiment

    with open_experiment(database, name) as experiment:
        corrected = correct_prices(experiment, context.obj.parameters)
    for note in corrected.notes:
        warn(note)
    if as_json:
        show_json(corrected._asdict())
    else:
        listed = ", ".join(f"{each.replace('_', '-')} {value:.12g}" for each, value in corrected.prices.items())
        say(f"All rounds of {name} are now valued at {listed}.")


def delete(
    database: Database,
    name: Name,
    export: Annotated[
        Path | None, Option(metavar="FILE", callback=output_path, help="Write its log to this table first.")
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Ask no questions.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove an experiment and its log for good. It asks first, and offers an export."""
    from sidebandit.workflows.experiment_files import export_and_delete
    from sidebandit.workflows.experiments import delete_experiment, summary_of

    found = summary_of(database, name)
    if not yes:
        warn(f"{name} has {counted(found.asked, 'decision')}. These and its history will be gone for good.")
        export = export or _file_for_export()
        if _answer(f"Delete {name}? [y/N]").lower() not in ("y", "yes"):
            raise InputError("The answer was not yes, so nothing was deleted.")
    if export:
        export_and_delete(database, name, export, found.id)
    else:
        delete_experiment(database, name, found.id)
    if as_json:
        show_json({"name": name, "file": export and str(export)})
    else:
        say(f"Deleted {name}." + (f" Its log is in {export}." if export else ""))


def _file_for_export() -> Path | None:
    typed = _answer("To export its log first, type a file's name, such as log.csv. Otherwise just press Enter.")
    if typed.lower() in ("", "n", "no"):
        return None
    try:
        return output_path(Path(typed).expanduser())
    except BadParameter as error:
        raise InputError(f"{error.message} Nothing was deleted.") from None


def _answer(question: str) -> str:
    warn(question)
    try:
        return input().strip()
    except EOFError:
        raise InputError("No answer came, so nothing was deleted. In a script, give --yes.") from None
