"""Check, store, answer. The webhook handler imports this, so it imports no engine."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import NamedTuple, Protocol

import orjson

from nsexport.config import Config, Listener
from nsexport.model.clock import Clock
from nsexport.model.ports import Blobs, Queue, Table
from nsexport.model.webhooks import LARGEST_BODY, Arrival, MalformedError, Save, parse_save
from nsexport.netsuite.signatures import UnsignedError, fresh_signature
from nsexport.sources.inbox import Inbox, Message, message_id

logger = logging.getLogger(__name__)


class SigningSecrets(Protocol):
    def __call__(self, *, recheck: bool) -> Sequence[str]:
        """Returns the keys in force. With `recheck` the last answer did not fit, as happens just after a rotation."""


class Answer(NamedTuple):
    status: HTTPStatus
    # This is for NetSuite's log and for ours, so it quotes nothing of the record.
    message: str

    @property
    def body(self) -> str:
        return orjson.dumps({"message": self.message}).decode()


@dataclass(frozen=True)
class Receiver:
    config: Config
    table: Table
    blobs: Blobs
    queue: Queue
    secrets: SigningSecrets
    clock: Clock
    new_id: Callable[[], str]

    def accept(self, name: str, headers: Mapping[str, str], body: bytes) -> Answer:
        """Raises if the message may not have been stored."""
        if len(body) > LARGEST_BODY:
            return Answer(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The body is over 1 MB. Send it `truncated`.")
        try:
            webhook_id = self._authenticate(headers, body)
            if (listener := self.config.listener_at(name)) is None:
                return Answer(
                    HTTPStatus.NOT_FOUND, "There is no such listener. Deploy it, or run `nsexport suitescript` again."
                )
            save = parse_save(body)
        except UnsignedError as error:
            return Answer(HTTPStatus.UNAUTHORIZED, str(error))
        except MalformedError as error:
            return Answer(HTTPStatus.BAD_REQUEST, str(error))
        if save.account != self.config.netsuite.account:
            return Answer(
                HTTPStatus.BAD_REQUEST,
                f"This receiver serves account {self.config.netsuite.account}, not {save.account}. In a refreshed "
                "sandbox, deploy the project that `nsexport suitescript --env NAME` writes.",
            )
        return self._store(listener, webhook_id, save, body)

    def _authenticate(self, headers: Mapping[str, str], body: bytes) -> str:
        signature = fresh_signature(headers, self.clock.now())
        if not any(signature.fits(body, self.secrets(recheck=recheck)) for recheck in (False, True)):
            raise UnsignedError("The signature does not fit. Sign with the secret of `nsexport credentials --webhook`.")
        return signature.id

    def _store(self, listener: Listener, webhook_id: str, save: Save, body: bytes) -> Answer:
        """Even a save that is not asked for shows that the script is alive, and which settings it has."""
        is_asked_for = (
            save.record_type in listener.record_types
            and save.type in listener.execution_types
            and save.context in listener.contexts
        )
        message = Message(
            id=message_id(save.account, listener.name, webhook_id),
            account=save.account,
            webhook=webhook_id,
            received_at=self.clock.now(),
            changed_at=save.changed_at,
            settings=save.settings,
        )
        Inbox(self.table, self.blobs, self.new_id, listener.name).add(message, body if is_asked_for else None)
        try:
            self.queue.send([Arrival(listener=listener.name).as_json()])
        except Exception as error:
            fields = {"listener": listener.name, "cause": type(error).__name__}
            logger.warning("A stored webhook is left to the sweep", extra=fields)
        if is_asked_for:
            return Answer(HTTPStatus.ACCEPTED, "Accepted.")
        return Answer(HTTPStatus.ACCEPTED, "Not published: outside the listener's `record`, `on` or `contexts`.")
