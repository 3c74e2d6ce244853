"""The page that judges another rule by an uploaded log."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from sidebandit.report.page import fragment
from sidebandit.server.api.evaluations import EvaluationForm, account_of
from sidebandit.server.pages.layout import templates
from sidebandit.server.spelling import EVALUATION_LABELS, page_front

router = APIRouter(prefix="/evaluate", include_in_schema=False)


@router.get("")
async def show(request: Request) -> Response:
    return templates.TemplateResponse(request, "evaluation.html", {"labels": EVALUATION_LABELS})


@router.post("")
async def judge(form: Annotated[EvaluationForm, Form(media_type="multipart/form-data")]) -> dict[str, str]:
    return {"html": fragment(await account_of(form, page_front(EVALUATION_LABELS)))}
