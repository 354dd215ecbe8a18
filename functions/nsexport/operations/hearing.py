"""How a listener is doing, apart from its runs."""

from datetime import datetime
from typing import NamedTuple

from nsexport.config import Listener
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.heard import last_heard
from nsexport.sources.saves import inbox_of


class Hearing(NamedTuple):
    last_heard_at: datetime | None
    silent_since: datetime | None
    outdated_settings: bool | None
    waiting_since: datetime | None


def hearing(runtime: Runtime, listener: Listener) -> Hearing:
    inbox = inbox_of(runtime, listener.name)
    heard, oldest = last_heard(inbox), next(inbox.waiting(), None)
    since = heard.last_at or heard.listening_since
    expected_by = since + listener.expect_every if since and listener.expect_every else None
    return Hearing(
        last_heard_at=heard.last_at,
        silent_since=expected_by if expected_by and expected_by < runtime.clock.now() else None,
        outdated_settings=heard.settings != listener.script_fingerprint if heard.settings else None,
        waiting_since=oldest.received_at if oldest else None,
    )
