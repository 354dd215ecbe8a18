"""`to = ["http"]`. A run only hands its events to the outbox."""

from datetime import timedelta

from nsexport.destinations.events.log import keep_sent
from nsexport.destinations.events.staging import Content, Line, StagesEvents
from nsexport.destinations.http.outbox import Outbox
from nsexport.destinations.http.poster import can_post, take_turn
from nsexport.model.json_text import outer_fields
from nsexport.model.source import Snooze
from nsexport.pipeline.plans import Commit
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.untaken import Untaken

_LOOK_AGAIN = timedelta(seconds=1)


class Http(StagesEvents):
    def deliver(self, step: Step, commit: Commit) -> None:
        """The cursor is the number of files that are handed over."""
        content, outbox = Content.model_validate(commit.prepared[self.name]), Outbox(self.runtime, step.run.export)
        for number in range(step.cursor or 0, len(content.files)):
            if step.run.mode == "once":
                self._hold_write_backs(step, content, number)
            # Where the run also goes to the bus, that delivery came first and has logged these events.
            if "events" not in commit.prepared:
                keep_sent(step, content, number)
            outbox.add_file(step.run.id, content.files[number], keep_retry_data=content.keep_retry_data)
            step.checkpoint(number + 1)
            if not step.may_continue():
                raise Snooze
        if step.run.mode == "once":
            self._post_while_target_answers(outbox)
        elif content.files:
            outbox.wake()

    def _hold_write_backs(self, step: Step, content: Content, number: int) -> None:
        untaken = Untaken(self.runtime, step.run.export)
        events = [outer_fields(Line.parse(text).detail) for text in content.files[number].lines(self.runtime.blobs)]
        list(self.runtime.read_each(events, lambda event: untaken.add(event["record_id"], event["id"], step.run.id)))

    def _post_while_target_answers(self, outbox: Outbox) -> None:
        """The run then writes back what the target took. A later run does so for the rest."""
        take_turn(self.runtime, outbox.name)
        standing = outbox.standing()
        is_open = not standing.failures and standing.closed_until <= self.runtime.clock.now() + _LOOK_AGAIN
        if is_open and next(outbox.fresh.scan(), None) and can_post(self.runtime, outbox.name):
            raise Snooze(wait=_LOOK_AGAIN)
