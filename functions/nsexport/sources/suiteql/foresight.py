"""Planning asks several things in turn, most of which can be guessed and asked at once, on slots that are free."""

from collections.abc import Callable, Sequence
from typing import Any

from nsexport.model.errors import IncompleteError, NsexportError, RefusedError, ServerFailedError
from nsexport.netsuite.client import NetSuite, Page

# Makes the calls, at once as far as slots are free.
AtOnce = Callable[[Sequence[Callable[[], None]]], None]


class Foresight(NetSuite):
    """A client that answers each foreseen query from memory, once. A wrong guess is just not used."""

    def __init__(self, netsuite: NetSuite) -> None:
        self._netsuite, self._is_guessing = netsuite, False
        self._answers: dict[tuple[str, int], Page | NsexportError] = {}

    def foresee(self, at_once: AtOnce, guesses: Sequence[Callable[[], object]]) -> None:
        def quietly(guess: Callable[[], object]) -> Callable[[], None]:
            def call() -> None:
                try:
                    guess()
                except NsexportError as error:
                    # Planning meets these again in their turn, and knows what they mean.
                    if type(error) not in (NsexportError, RefusedError, ServerFailedError, IncompleteError):
                        raise

            return call

        self._is_guessing = True
        at_once([quietly(guess) for guess in guesses])
        self._is_guessing = False

    def suiteql(self, query: str, *, limit: int = 1000) -> Page:
        if (answer := self._answers.pop((query, limit), None)) is None:
            try:
                answer = self._netsuite.suiteql(query, limit=limit)
            except (RefusedError, ServerFailedError) as error:
                answer = error
        if self._is_guessing:
            self._answers[query, limit] = answer
        if isinstance(answer, NsexportError):
            raise answer
        return answer

    def record_schema(self, record_type: str) -> dict[str, dict[str, Any]]:
        return self._netsuite.record_schema(record_type)
