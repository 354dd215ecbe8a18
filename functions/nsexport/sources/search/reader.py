"""Reads one range of ids. Each page comes with NetSuite's count of the rows that are left, which the next must meet."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace

from nsexport.model.columns import Column
from nsexport.model.errors import IncompleteError, NsexportError
from nsexport.model.source import Output
from nsexport.netsuite.searches.model import (
    SMALLEST_PAGE,
    Criteria,
    PageRequest,
    Searches,
    SearchPage,
    rising_ids,
    short_error,
)
from nsexport.sources.keyset import KeysetPage, Prefetcher, pages
from nsexport.sources.search.records import Records, check_groups_differ


@dataclass(frozen=True)
class _Place:
    after: int | None
    # The page before started after this id and held `rows`. By its count, `rows_left` were still to come.
    started_after: int | None = None
    rows: int = 0
    rows_left: int = 0


@dataclass
class SearchReader:
    searches: Searches
    request: PageRequest
    records: Records
    output: Output
    prefetcher: Prefetcher
    check_visibility: Callable[[], object]

    def read(self) -> None:
        export, columns, saved = self.records.export, self.records.columns, self.output.cursor
        place = _Place(**saved["place"]) if saved else _Place(self.request.criteria.after)
        met = [Column(**column) for column in saved["met"]] if saved else []
        columns.by_origin |= {column.origin: column for column in met if column.origin}
        room = export.limit if export.mode == "limit" else None
        found = pages(self._fetch, place, self.output.may_continue, self.prefetcher)
        for page in found if room is None else self._sample(place):
            for column in columns.meet(page.content.fields):
                self.output.add_column(column)
                met.append(column)
            rows = self.records.rows(page.content.rows)[:room]
            self.output.emit(rows)
            if room is not None:
                if not (room := room - len(rows)):
                    return
            elif page.has_more:
                self.output.checkpoint({"place": asdict(page.cursor), "met": [column.model_dump() for column in met]})

    def _sample(self, place: _Place) -> Iterator[KeysetPage[_Place, SearchPage]]:
        """It has no checkpoint, and sends no request ahead."""
        while True:
            yield (page := self._fetch(place))
            if not page.has_more:
                return
            place = page.cursor

    def _fetch(self, place: _Place) -> KeysetPage[_Place, SearchPage]:
        request, description = self.request, self.request.description
        page = self._page_the_role_sees(place)
        if request.sample:
            return KeysetPage(page, place, has_more=False)
        if description.is_summary:
            if page.total > request.size:
                check_groups_differ(page.rows, [one.origin for one in description.fields if one.summary == "group"])
            return KeysetPage(page, place, has_more=False)
        self._check_ids(page, place)
        if page.total < place.rows_left:
            self._check_none_fell_behind(place)
        if not page.has_more:
            return KeysetPage(page, place, has_more=False)
        following = _Place(page.rows[-1].id, place.after, len(page.rows), page.total - len(page.rows))
        return KeysetPage(page, following, has_more=True)

    def _page_the_role_sees(self, place: _Place) -> SearchPage:
        request = replace(self.request, criteria=replace(self.request.criteria, after=place.after))
        page = self.searches.page(request)
        # Rows that the role stops seeing between two pages show in the second one's count.
        if place.rows and page.total == place.rows_left:
            return page
        self.check_visibility()
        if not page.total:
            self._check_still_shows_rows()
        # Those checks also pass if the role has got its access back since the page was served.
        return self.searches.page(request) if self._count(request.criteria) > page.total else page

    def _count(self, criteria: Criteria) -> int:
        return self.searches.page(replace(self.request, criteria=criteria, size=SMALLEST_PAGE, sample=True)).total

    def _check_still_shows_rows(self) -> None:
        """The plan saw rows. A role that no longer sees any gets the same page as when they have all left."""
        export = self.records.export
        if export.allow_empty or export.exported_field:
            return
        if not self._count(Criteria()):
            raise IncompleteError(
                "The search had rows when this run began, and now shows no rows at all. Check the role's permissions. "
                "If there really are none, set `allow_empty = true`."
            )

    def _check_ids(self, page: SearchPage, place: _Place) -> None:
        export, after, through = self.records.export, place.after, self.request.criteria.through
        if page.has_more or export.group_rows or after is not None or through is not None:
            ids = rising_ids(page.rows)
            if ids and ((after is not None and ids[0] <= after) or (through is not None and ids[-1] > through)):
                raise IncompleteError(
                    "The cursor did not advance: NetSuite ignored the criterion on Internal ID (Number). "
                    "If the search has one of its own, take it out."
                )
        needs_ids = export.mode == "once" or (export.mode == "delta" and not export.key)
        if needs_ids and any(row.id is None for row in page.rows):
            raise NsexportError(
                f'The search returns no Internal ID, by which mode "{export.mode}" tells its records apart. '
                'On Results, add the column "Internal ID".'
            )

    def _check_none_fell_behind(self, place: _Place) -> None:
        """The missing rows have left the search, unless it is in another order and they have lower ids."""
        behind = replace(self.request.criteria, after=place.started_after, through=place.after)
        if (counted := self._count(behind)) > place.rows:
            raise short_error(place.rows, counted)
