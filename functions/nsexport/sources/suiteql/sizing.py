"""What a plan asks besides the columns: how many rows there are, where to cut them, and what the role sees."""

from functools import partial

from nsexport.model.errors import NsexportError, RefusedError, RequestAbandonedError, TransientError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.source import Host
from nsexport.model.visibility import NOUNS, Visibility
from nsexport.netsuite import deletion_log, sql
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.visibility import read_visibility
from nsexport.sources.suiteql.changes import Changes
from nsexport.sources.suiteql.counts import Count
from nsexport.sources.suiteql.keys import KeyRange
from nsexport.sources.suiteql.ordering import Ordering
from nsexport.sources.suiteql.partitions import Cutter, is_cut_by_pages
from nsexport.sources.suiteql.rounds import Question, optional


class Sizing:
    def __init__(
        self,
        netsuite: NetSuite,
        changes: Changes,
        concurrency: int,
        given_up: set[str],
        host: Host,
        ordering: Ordering | None = None,
    ) -> None:
        """`given_up` names the optional calls that have failed, and is checkpointed. `ordering` stands in for a key."""
        self._netsuite, self.changes, self._given_up, self._host = netsuite, changes, given_up, host
        export = changes.export
        self._cutter = Cutter(changes.key, changes.conditions, export.page_size, concurrency, ordering)
        # A row could move across a cut in a column that is not steady.
        self.may_cut = export.mode != "limit" and (ordering is None or ordering.steady > 0)
        self._has_guessed = False
        self.counted: Count | None = None
        self.ranges: list[KeyRange] | None = None
        self.visibility: Visibility | None = None
        self.log_has_zone = changes.known.log_has_zone

    def early_questions(self) -> list[Question]:
        """These come before the columns are known.

        One that fails is asked again in its turn, when its cause can be told.
        """
        if self._has_guessed:
            return self.questions() if self.counted else []
        guesses = [self._guess_count]
        rows_before = self.changes.known.rows
        if self.may_cut and (rows_before is None or is_cut_by_pages(rows_before, self.changes.export.page_size)):
            guesses.append(self._find_page_ends)
        return [*guesses, *self._about_visibility()]

    def questions(self) -> list[Question]:
        if self.counted is None:
            return [self._count, *self._about_visibility()]
        questions = self._about_visibility()
        if self.ranges is None:
            if self.may_cut and self._cutter.needs_netsuite(self.counted.rows):
                questions.insert(0, self._cut)
            else:
                self.ranges = self._cutter.by_pages(self.counted.rows if self.may_cut else 0)
        if self.log_has_zone is None and self.changes.lists_deletions(self.counted):
            questions.append(self._try_zoned_log)
        return questions

    def _about_visibility(self) -> list[Question]:
        """What is known is checked by the count itself."""
        is_known = self.changes.known.visibility.keys() == NOUNS.keys()
        is_needed = not is_known or (self.counted and self.counted.visibility_has_changed)
        return [self._read_visibility] if is_needed and self.visibility is None else []

    def _read_visibility(self) -> None:
        known = self.changes.known.visibility
        topic = f"visibility {fingerprint(known)}"
        self.visibility = self._host.shared(topic, partial(read_visibility, self._netsuite, known))

    def _guess_count(self) -> None:
        self._has_guessed = True
        try:
            self._count()
        except NsexportError as error:
            if isinstance(error, RequestAbandonedError) or not (
                type(error) is NsexportError or isinstance(error, RefusedError | TransientError)
            ):
                raise

    def _count(self) -> None:
        self.counted = self.changes.count(self._netsuite)

    def _find_page_ends(self) -> None:
        if "numbering" not in self._given_up:
            optional(self._netsuite, self._cutter.find_page_ends, partial(self._given_up.add, "numbering"))

    def _cut(self) -> None:
        assert self.counted is not None
        for name, cut in (("numbering", self._cutter.by_numbering), ("extent", self._cutter.by_extent)):
            if self.ranges is None and name not in self._given_up:
                call = partial(cut, rows=self.counted.rows)
                self.ranges = optional(self._netsuite, call, partial(self._given_up.add, name))
        self.ranges = self.ranges or [KeyRange(after=None, through=None)]

    def _try_zoned_log(self) -> None:
        query = sql.select([sql.readable(deletion_log.ZONED_TIME, "timestamp")], deletion_log.TABLE, ["ROWNUM <= 1"])
        give_up = partial(self._given_up.add, "zoned log")
        self.log_has_zone = "zoned log" not in self._given_up and bool(
            optional(self._netsuite, lambda netsuite: netsuite.suiteql(query), give_up)
        )
