"""Compares what is wrong with what was last told, and sends one message for the difference.

One swap notes the change as told and stores its message, which stays until the topic has it. So none is lost,
and one comes twice only if a sweep dies just after sending it, or two sweeps send at once.
"""

from datetime import datetime, timedelta

from pydantic import Field

from nsexport.model.rows import timestamp_text
from nsexport.model.stored import Part, Stored
from nsexport.operations.alerts.message import KINDS, Message, compose
from nsexport.operations.alerts.troubles import Trouble, Troubles
from nsexport.operations.health import Health
from nsexport.pipeline.runtime import Runtime

_BETWEEN_MESSAGES = timedelta(minutes=5)
# A trouble that comes back within this time was never over.
_OVER_AFTER = timedelta(minutes=5)
# A sync's tables fail one after another, so its message waits until none has joined for a while.
_SYNC_IS_STILL_AFTER = timedelta(minutes=5)
_LONGEST_GATHERING = timedelta(minutes=15)
# Once the login works, an export has this long to get its next run.
_TIME_TO_CATCH_UP = timedelta(hours=1)
_BETWEEN_REPEATS = timedelta(days=1)
# With this many unsent, further changes wait to be told together.
_MOST_UNSENT = 4


class _Entry(Part):
    """Thousands share one item, so what is not set is not stored."""

    told_at: datetime | None = None
    gone_at: datetime | None = Field(default=None, exclude_if=lambda at: at is None)
    excused_until: datetime | None = Field(default=None, exclude_if=lambda at: at is None)

    def is_news(self, trouble: Trouble, now: datetime) -> bool:
        if self.told_at is None:
            return (self.excused_until or now) <= now
        return (trouble.recurred_at or self.told_at) > self.told_at and now - self.told_at >= _BETWEEN_REPEATS


class _Alerts(Stored):
    # The key is a name and a kind of trouble, with a slash between.
    entries: dict[str, _Entry] = {}
    # These changes wait for a message. The first came at `gathering_since`, and the latest at `grown_at`.
    gathered: int = 0
    gathering_since: datetime | None = None
    grown_at: datetime | None = None
    told_at: datetime | None = None
    unsent: list[Message] = []
    compared_at: datetime | None = None


def send_alerts(runtime: Runtime, health: Health, as_of: datetime) -> None:
    """`health` was read from `as_of` on."""
    if runtime.topic is None:
        return
    troubles, items = Troubles(runtime, health), runtime.items("deployment", _Alerts)

    def compare(alerts: _Alerts) -> list[Message]:
        # A sweep that began later has seen more.
        if alerts.compared_at is None or alerts.compared_at <= as_of:
            before = alerts.as_json()
            _note(alerts, troubles, as_of)
            _tell_if_due(alerts, troubles, runtime, as_of)
            alerts.compared_at = alerts.compared_at if alerts.as_json() == before else as_of
        return alerts.unsent

    def forget(alerts: _Alerts) -> None:
        alerts.unsent = [other for other in alerts.unsent if other != message]

    for message in items.update("alerts", _Alerts(), compare):
        runtime.topic.publish(message.subject, message.body)
        items.update("alerts", _Alerts(), forget)


def _parts(key: str) -> tuple[str, str]:
    name, _, kind = key.partition("/")
    return name, kind


def _note(alerts: _Alerts, troubles: Troubles, now: datetime) -> None:
    for parts, trouble in troubles.present.items():
        entry = alerts.entries.setdefault("/".join(parts), _Entry())
        entry.gone_at = None
        if trouble.is_excused and not entry.told_at:
            entry.excused_until = now + _TIME_TO_CATCH_UP
    for key, entry in list(alerts.entries.items()):
        name, kind = _parts(key)
        if (name, kind) in troubles.present:
            continue
        if entry.told_at and troubles.can_recover(name, kind) and kind in KINDS:
            entry.gone_at = None if troubles.may_linger(name, kind, entry.told_at) else entry.gone_at or now
        else:
            del alerts.entries[key]


def _tell_if_due(alerts: _Alerts, troubles: Troubles, runtime: Runtime, now: datetime) -> None:
    entries = {_parts(key): entry for key, entry in alerts.entries.items()}
    began = [key for key, trouble in troubles.present.items() if entries[key].is_news(trouble, now)]
    ended = [key for key, entry in entries.items() if entry.gone_at and now - entry.gone_at >= _OVER_AFTER]
    if not (changed := began + ended):
        alerts.gathered, alerts.gathering_since, alerts.grown_at = 0, None, None
        return
    alerts.gathering_since = alerts.gathering_since or now
    if alerts.grown_at is None or len(changed) > alerts.gathered:
        alerts.grown_at = now
    alerts.gathered = len(changed)

    has_sync = any(export.sync for name, _ in changed if (export := runtime.config.exports.get(name)))
    may_grow = any(troubles.present[key].is_growing for key in began) or (
        has_sync and now - alerts.grown_at < _SYNC_IS_STILL_AFTER
    )
    is_too_soon = alerts.told_at is not None and now - alerts.told_at < _BETWEEN_MESSAGES
    if (
        is_too_soon
        or len(alerts.unsent) >= _MOST_UNSENT
        or (may_grow and now - alerts.gathering_since < _LONGEST_GATHERING)
    ):
        return

    still = [name for name, kind in troubles.present.keys() - began if entries[name, kind].told_at]
    alerts.unsent.append(compose(runtime, timestamp_text(now), [troubles.present[key] for key in began], ended, still))
    for key in began:
        entries[key].told_at, entries[key].excused_until = now, None
    for key in ended:
        del alerts.entries["/".join(key)]
    alerts.gathered, alerts.gathering_since, alerts.grown_at, alerts.told_at = 0, None, None, now
