"""What another rule would have earned in an uploaded log. Nothing is stored."""

from dataclasses import fields
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel

from sidebandit.evaluation.table_log import LogColumns
from sidebandit.messages import Front, spelled
from sidebandit.report.account import Account
from sidebandit.server import background
from sidebandit.server.api.replies import Reply
from sidebandit.server.spelling import current_front
from sidebandit.tables.table import Dialect
from sidebandit.workflows.evaluate import Rules, Terms, evaluate_file

router = APIRouter(prefix="/api")


class EvaluationForm(BaseModel, extra="forbid", use_attribute_docstrings=True):
    """A log, and the options of `sidebandit evaluate`. One that is empty is not given."""

    file: UploadFile
    """CSV, TSV, Excel or Parquet, with each decision's action, reward and propensity; or an exported log."""
    action: list[str] = []
    """The rule that always plays this."""
    rule: UploadFile | None = None
    """A table of cases or decisions, with the action or each one's probability."""
    column: list[str] = []
    """A column of the rule's actions in the log."""
    probabilities: list[str] = []
    """How the log's columns of the rule's probabilities begin: p_ for p_red, p_blue and so on."""
    played: str = ""
    """The column of the action played."""
    reward: str = ""
    propensity: str = ""
    features: list[str] = []
    """The columns that were known before each decision."""
    confidence: float = 0.95
    skip_unavailable: bool = False
    minimize: bool = False
    sheet: str = ""
    encoding: str = ""
    delimiter: str = ""
    decimal: str = ""


class Difference(Reply):
    value: float
    low: float
    high: float


class JudgedRule(Difference):
    rule: str
    confidence: float
    rounds: int
    effective_rounds: float
    logged: float | None
    """What the log itself earned a round."""
    difference: Difference | None
    notes: list[str]


class RefusedRule(Reply):
    rule: str
    refused: str


class JudgedRules(Reply):
    name: str
    minimize: bool
    rules: list[JudgedRule | RefusedRule]


@router.post("/evaluate")
async def evaluate(form: Annotated[EvaluationForm, Form(media_type="multipart/form-data")]) -> JudgedRules:
    """Estimate what other rules would have earned in a log. Nothing is stored."""
    return JudgedRules.model_validate((await account_of(form, current_front.get())).document)


async def account_of(form: EvaluationForm, front: Front) -> Account:
    columns = LogColumns(form.played or None, form.reward or None, form.propensity or None, _filled(form.features))
    dialect = Dialect(**{field.name: getattr(form, field.name, "") or None for field in fields(Dialect)})
    terms = Terms(form.confidence, form.skip_unavailable, form.minimize)
    async with background.on_disk(form.file) as log, background.on_disk(form.rule) as rule:
        rules = Rules(_filled(form.action), [rule] if rule else [], _filled(form.column), _filled(form.probabilities))
        return spelled(await background.run(_judge, log, rules, columns, dialect, terms), front)


def _filled(texts: list[str]) -> list[str]:
    return [text for text in texts if text]


def _judge(log: background.Upload, rules: Rules, columns: LogColumns, dialect: Dialect, terms: Terms) -> Account:
    notes: list[str] = []
    account = evaluate_file(log, rules, columns, dialect, terms, notes.append).account
    return account._replace(answer=[*account.answer, *notes])
