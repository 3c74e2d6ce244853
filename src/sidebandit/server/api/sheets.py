"""An experiment's history from a file, and its log as one. This is long work, so it runs in the background."""

from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError

from sidebandit.live.experiment import Experiment, definition_of
from sidebandit.live.imports.sheets import SheetFile
from sidebandit.live.imports.summaries import Imported
from sidebandit.server import background
from sidebandit.server.api import replies
from sidebandit.server.api.bodies import NewExperiment, Undo
from sidebandit.server.api.experiments import create_from
from sidebandit.server.api.routing import EXPERIMENTS, ExperimentName, JsonRoute, experiments_of, parse_json
from sidebandit.server.transfers import download
from sidebandit.tables.history import HistoryFile
from sidebandit.tables.table import Dialect
from sidebandit.workflows.experiment_files import export_file, import_file

router = APIRouter(prefix=EXPERIMENTS)


class HistoryForm(BaseModel, extra="forbid", use_attribute_docstrings=True):
    """A file, and the options of `sidebandit experiment import`. One that is empty is not given."""

    file: UploadFile
    """CSV, TSV, Excel or Parquet, with a row per round; or an exported log."""
    column: str = ""
    """The column of outcomes; without a scenario, that of the played action's reward."""
    stocked: str = ""
    """In a scenario, the column of the level in force."""
    won: str = ""
    second: str = ""
    played: str = ""
    """Without a scenario, the column of the action played."""
    by: list[str] = []
    """The columns that tell apart rows of one date."""
    sheet: str = ""
    encoding: str = ""
    delimiter: str = ""
    decimal: str = ""
    date_column: str = ""
    date_order: str = ""

    def read_from(self, upload: background.Upload) -> SheetFile:
        dialect = Dialect(**{field.name: getattr(self, field.name) or None for field in fields(Dialect)})
        column, stocked, won, second = (each or None for each in (self.column, self.stocked, self.won, self.second))
        table = HistoryFile(upload, column, stocked, dialect, won, second)
        return SheetFile(table, self.played or None, [each for each in self.by if each] or None)


class NewWithHistory(HistoryForm):
    experiment: str = Field(description="The body of POST /api/experiments, as JSON text.")


@router.post("/from-history", status_code=201)
async def create_from_history(
    request: Request, form: Annotated[NewWithHistory, Form(media_type="multipart/form-data")]
) -> replies.Created:
    """Create an experiment that starts from a file. Without `levels`, they are chosen from it."""
    try:
        body = NewExperiment.model_validate(parse_json(form.experiment))
    except ValidationError as error:
        faults = [each | {"loc": ("body", "experiment", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(faults) from None
    async with background.on_disk(form.file) as upload:
        return await background.run(create_from, request.app.state.settings.database, body, form.read_from(upload))


@router.post("/{name}/imports")
async def import_history(
    request: Request, name: ExperimentName, form: Annotated[HistoryForm, Form(media_type="multipart/form-data")]
) -> replies.Imported:
    """Add earlier history, all or nothing. A row that was imported before counts once, as it is now."""
    database = await database_with(request, name)
    async with background.on_disk(form.file) as upload:
        done = await background.run(_import, database, name, form.read_from(upload))
    return replies.Imported.model_validate(done._asdict() | {"name": name, "id": done.id, "rows": done.new})


@router.get("/{name}/imports")
async def list_imports(request: Request, name: ExperimentName) -> replies.Imports:
    standing = await experiments_of(request).call(name, Experiment.imports)
    return replies.Imports(imports=[replies.Import(**each._asdict()) for each in standing])


async def undo_import(request: Request, name: ExperimentName, body: Undo | None = None) -> replies.Imported:
    """Take back an import, after any later ones. A retry changes nothing."""
    done = await background.run(_undo, await database_with(request, name), name, body.id if body else None)
    return replies.Imported.model_validate({"name": name, "id": done.id, "rows": -done.new} | done._asdict())


router.add_api_route("/{name}/imports/undo", undo_import, methods=["POST"], route_class_override=JsonRoute)


@router.get(
    "/{name}/export",
    response_class=Response,
    responses={200: {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}},
)
async def export(
    request: Request, name: ExperimentName, format: Literal["csv", "tsv", "xlsx", "parquet"] = "csv"
) -> Response:
    """The whole log as a table."""
    content = await background.run(_export, await database_with(request, name), name, format)
    return download(content, f"{name}.{format}")


async def database_with(request: Request, name: str) -> str:
    """An unknown name is refused before any process is started."""
    await experiments_of(request).call(name, definition_of)
    return str(request.app.state.settings.database)


def _import(database: str, name: str, file: SheetFile) -> Imported:
    with Experiment.open(database, name) as experiment:
        return import_file(experiment, file, notify=lambda _: None)  # the result has the notes too


def _undo(database: str, name: str, id: int | None) -> Imported:
    with Experiment.open(database, name) as experiment:
        return experiment.undo_import(id)


def _export(database: str, name: str, ending: str) -> bytes:
    with Experiment.open(database, name) as experiment, TemporaryDirectory() as folder:
        path = Path(folder, f"log.{ending}")
        export_file(experiment, path)
        return path.read_bytes()
