"""A run's events as files, which every destination that sends events stages alike."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import orjson

from nsexport.model.json_text import outer_fields
from nsexport.model.manifest import Manifest
from nsexport.model.problems import Problem
from nsexport.model.records import Record
from nsexport.model.stored import Part
from nsexport.pipeline.protocols import Destination, Prepared, kind_of
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.schema import Schema
from nsexport.pipeline.slices import LineWriter, StagedFile, Writer
from nsexport.pipeline.staged import Staged


class Content(Part):
    files: list[StagedFile]
    keep_retry_data: bool


class Line(NamedTuple):
    """In a file it is the event's detail and, for a child row, a tab and its parent."""

    detail: bytes
    parent: int | None = None

    @classmethod
    def parse(cls, text: bytes) -> "Line":
        detail, _, parent = text.rstrip().partition(b"\t")
        return cls(detail, int(parent) if parent else None)

    @property
    def text(self) -> bytes:
        return self.detail if self.parent is None else b"%s\t%d" % (self.detail, self.parent)

    @property
    def type(self) -> str:
        return f"record.{outer_fields(self.detail)['change']}"

    def problem(self, cause: str) -> Problem:
        fields = outer_fields(self.detail)
        about = {name: fields[name] for name in ("id", "record_type", "record_id", "link", "change")}
        return Problem(kind="event", subject=self.type, cause=cause, parent=self.parent, **about)


class StagesEvents(Destination):
    needs_history = False

    def writer(self, step: Step, schema: Schema) -> Writer:
        """An event is built as its row is read, so that sending it needs neither the source nor the configuration."""
        account = self.runtime.config.netsuite.account
        describe = kind_of(schema.feed).describer(account, schema.feed, step.run.first_name)

        def line(record: Record) -> bytes:
            # Where no new timestamp sets a version apart, its run must: a record that goes A, B, A would be left at B.
            detail = orjson.dumps(describe(record, None if record.has_new_timestamp else step.run.id))
            return Line(detail, record.parent).text

        return LineWriter(f"{self.name}.gz", lambda records: [line(record) for record in records if record.change])

    def prepare(self, step: Step, staged: Staged, manifest: Manifest) -> Prepared:
        content = Content(files=staged.parts_for(self.name), keep_retry_data=staged.schema.feed.keep_retry_data)
        return Prepared(content.model_dump(), events=sum(file.rows for file in content.files))

    def checks(self, content: Any) -> Iterable[Callable[[], object]]:
        return (partial(file.lines, self.runtime.blobs) for file in Content.model_validate(content).files)
