"""Runs that one trigger starts are a batch. A question that they all have is asked by one, and the rest wait for it."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import orjson

from nsexport.jobs.runner import Runner
from nsexport.jobs.state import Batch
from nsexport.model.stored import Stored

# The one that asks may have died.
_LONGEST_WAIT = timedelta(seconds=5)
_LOOK_AGAIN_SECONDS = 0.05
# A table item holds 400 KB.
_LARGEST_ANSWER = 300_000


class _Answer(Stored):
    batch: str = ""
    asker: str = ""
    asked_at: datetime | None = None
    is_given: bool = False
    value: Any = None


def ask_once(runtime: Runner, batch: Batch, topic: str, ask: Callable[[], Any]) -> Any:
    """The answer is a JSON value, and was given after the batch began."""
    answers, token = runtime.items(f"answers/{batch.name}", _Answer), runtime.new_id()

    def claim(answer: _Answer) -> _Answer:
        now = runtime.clock.now()
        is_awaited = answer.asked_at is not None and abs(now - answer.asked_at) < _LONGEST_WAIT
        if answer.batch != batch.id or not (answer.is_given or is_awaited):
            answer.batch, answer.asker, answer.asked_at, answer.is_given, answer.value = (
                batch.id,
                token,
                now,
                False,
                None,
            )
        return answer

    while not (found := answers.update(topic, _Answer(), claim)).is_given and found.asker != token:
        runtime.clock.sleep(_LOOK_AGAIN_SECONDS)
    if found.is_given:
        return found.value
    given: list[Any] = []

    def settle(answer: _Answer) -> None:
        if answer.asker == token:
            answer.asked_at = None
        if given and answer.batch == batch.id and not answer.is_given and len(orjson.dumps(given)) <= _LARGEST_ANSWER:
            answer.is_given, answer.value = True, given[0]

    try:
        given.append(ask())
    finally:
        answers.update(topic, _Answer(), settle)
    return given[0]
