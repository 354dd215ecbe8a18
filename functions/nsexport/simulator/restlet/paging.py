"""Where the script ends a page, and where it cuts a search into partitions."""

from dataclasses import dataclass
from typing import Any

from nsexport.simulator.restlet.commands import CutsCommand, PageCommand, Resume
from nsexport.simulator.searches.fields import Field
from nsexport.simulator.searches.results import Condition, Results, Row
from nsexport.simulator.searches.saved import SearchError


@dataclass
class Page:
    total: int
    rows: list[Row]
    has_more: bool
    resume: Resume | None = None


@dataclass(frozen=True)
class Pager:
    """`budget` is how many pages one call can fetch."""

    results: Results
    added: list[Condition]
    budget: int

    def page(self, command: PageCommand, extra: list[Field]) -> Page:
        total = self.results.count(self.added)
        if command.resume:
            return self._by_index(command.resume.id, command, total, extra)
        if command.sample or total <= command.size:
            return Page(total, self.results.rows(self.added, command.size, extra=extra), total > command.size)
        if self.results.search.is_summary:
            return self._by_index(None, command, total, extra)
        self._require_order()
        rows = self.results.rows(self.added, command.size, extra=extra)
        if whole := [row for row in rows if row.id != rows[-1].id]:
            return Page(total, whole, True)
        return self._by_index(rows[0].id, command, total, extra)

    def cuts(self, command: CutsCommand) -> dict[str, Any]:
        step = command.size * command.pages_each
        if self.results.count(self.added) > command.size:
            self._require_order()
        cuts: list[int | None] = []
        while len(cuts) < self.budget:
            rest = [*self.added, *(Condition("id > ?", (cut,)) for cut in cuts[-1:])]
            edge = self.results.rows(rest, 2, step - 1)
            if len(edge) < 2:
                return {"cuts": cuts, "has_more": False}
            cuts.append(edge[0].id)
        return {"cuts": cuts, "has_more": True}

    def _by_index(self, record: int | None, command: PageCommand, total: int, extra: list[Field]) -> Page:
        """Reads one record, or with no `record` a summary search."""
        added = self.added if record is None else [*self.added, Condition("id = ?", (record,))]
        count, first = self.results.count(added), command.resume.page if command.resume else 0
        if command.resume and command.resume.count != count:
            raise SearchError("SHORT_RESULT", "The number of rows changed between two calls.")
        rows = self.results.rows(added, command.size * self.budget, command.size * first, extra)
        if command.size * (first + self.budget) < count:
            return Page(total, rows, True, Resume(id=record, page=first + self.budget, count=count))
        later = record is not None and bool(self.results.rows([*self.added, Condition("id > ?", (record,))], 1))
        return Page(total, rows, later)

    def _require_order(self) -> None:
        if self.results.search.is_summary or not self.results.search.sorted_by_id:
            raise SearchError("NOT_SORTED", "The search does not return Internal ID and sort by it, ascending.")
