"""What `doctor --json` prints. Its fields are part of the public surface."""

from typing import Literal

from pydantic import BaseModel, Field

Status = Literal["ok", "note", "warning", "failed", "skipped"]


class Access(BaseModel):
    table: str
    # The role needs View on it.
    permission: str
    feature: str | None

    @property
    def needs(self) -> str:
        return f"View on {self.permission}" + (f", and the feature {self.feature}" if self.feature else "")


class Finding(BaseModel):
    """Only `detail` may quote NetSuite, a record or the user's SQL, and it is never serialised."""

    status: Status
    summary: str
    cause: str | None = None
    remedy: str | None = None
    answer: str | None = None
    tables: list[Access] = []
    detail: str | None = Field(default=None, exclude=True)


class Check(Finding):
    check: str
    name: str | None = None


class Report(BaseModel):
    version: str
    ok: bool
    checks: list[Check]


def passed(summary: str, detail: str | None = None) -> Finding:
    return Finding(status="ok", summary=summary, detail=detail)


def skipped(summary: str) -> Finding:
    return Finding(status="skipped", summary=summary)


def noted(cause: str, summary: str, remedy: str) -> Finding:
    return Finding(status="note", cause=cause, summary=summary, remedy=remedy)


def warned(cause: str, summary: str, remedy: str, because: object = None) -> Finding:
    return failed(cause, summary, remedy, because).model_copy(update={"status": "warning"})


def failed(cause: str, summary: str, remedy: str, because: object = None) -> Finding:
    """`because` is an error, or text for the terminal alone."""
    code = str(getattr(because, "code", ""))
    answer = f"{getattr(because, 'status', '')} {code if code.isidentifier() else ''}".strip()
    detail = str(because) if because else None
    return Finding(status="failed", cause=cause, summary=summary, remedy=remedy, answer=answer or None, detail=detail)
