"""The events that have been sent, kept for `keep` so that they can be sent again."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

from nsexport.destinations.events.staging import Content, Line
from nsexport.model.errors import MissingFileError
from nsexport.model.items import Items
from nsexport.model.ports import work_prefix
from nsexport.model.stored import Stored
from nsexport.pipeline.runtime import Runtime, Step
from nsexport.pipeline.slices import StagedFile


class Sent(Stored):
    """Holds one file of a run's events."""

    key: str
    run: str
    at: datetime
    file: StagedFile

    def lines(self, runtime: Runtime) -> Iterator[Line]:
        return map(Line.parse, self.file.lines(runtime.blobs))


def sent_log(runtime: Runtime, export: str) -> Items[Sent]:
    """The log stays under the export's first name, so it goes on across a rename."""
    return runtime.items(f"sent/{runtime.state_of(export).first_name}", Sent)


def copy_staged(runtime: Runtime, file: StagedFile, key: str) -> StagedFile:
    try:
        runtime.blobs.copy(file.key, key)
    except FileNotFoundError as error:
        raise MissingFileError(file.key) from error
    return file.model_copy(update={"key": key})


def keep_sent(step: Step, content: Content, number: int) -> None:
    """It is idempotent, so a run that has two such destinations keeps its events once."""
    runtime, run, file = step.runtime, step.run, content.files[number]
    log, key = sent_log(runtime, run.export), f"{run.id}-{number:06}"
    if content.keep_retry_data:
        kept = copy_staged(runtime, file, f"{work_prefix(run.export)}sent/{key}.gz")
        log.create(key, Sent(key=key, run=run.id, at=runtime.clock.now(), file=kept))


def forget_sent(runtime: Runtime, export: str, before: datetime) -> None:
    log = sent_log(runtime, export)
    for sent in takewhile(lambda sent: sent.at < before, log.scan()):
        runtime.blobs.delete([sent.file.key])
        log.delete(sent.key)
