"""A loader's `netsuite`. A long result is paged and proven whole just as an export's is."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from nsexport.config.suiteql_text import clean_query
from nsexport.config.suiteql_with import without_with
from nsexport.contexts import QueryError
from nsexport.model.columns import Column, withheld_note
from nsexport.model.errors import NsexportError, RefusedError
from nsexport.model.rows import ADDED_FIELDS
from nsexport.model.samples import Relay
from nsexport.model.source import Snooze
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.private_fields import PRIVATE_FIELDS
from nsexport.sources.keyset import Prefetcher
from nsexport.sources.loader.literals import Literals
from nsexport.sources.suiteql.keys import Key, KeyRange
from nsexport.sources.suiteql.projection import Projection, Star
from nsexport.sources.suiteql.reader import RangeReader
from nsexport.sources.suiteql.relation import Relation

Item = dict[str, str | None]

InSlot = Callable[[Callable[[NetSuite], Any]], Any]


@dataclass(frozen=True)
class Queries(Literals):
    in_slot: InSlot
    page_size: int
    warn: Callable[[str], None]

    def query(self, suiteql: str, *, key: str | Sequence[str] = "id") -> Iterator[Item]:
        names = tuple(name.lower() for name in ([key] if isinstance(key, str) else key))
        if not names or not all(map(sql.is_identifier, names)):
            raise QueryError("`key` has to be the plain name of a selected column, or a list of them.")
        private, met = {name for name in PRIVATE_FIELDS if name not in suiteql.lower()}, set[str]()

        def as_item(item: Item) -> Item:
            if withheld := private & item.keys():
                if withheld - met:
                    self.warn(withheld_note(sorted(withheld)))
                    met.update(withheld)
                item = {name: text for name, text in item.items() if name not in withheld}
            return _Sparse(suiteql, item)

        page = self._call(lambda netsuite: netsuite.suiteql(suiteql, limit=self.page_size))
        if not page.has_more:
            return map(as_item, page.items)
        return map(as_item, self._by_key(suiteql, names))

    def _by_key(self, suiteql: str, names: tuple[str, ...]) -> Iterator[Item]:
        try:
            relation = Relation(
                f"({without_with(clean_query(suiteql))}) q", "q", names, key_is_sure=False, timestamps=()
            )
        except ValueError as error:
            raise QueryError(f"The query has more than one page, and {error}") from None
        columns = [Column(name=name) for name in names]
        key, projection = Key(relation, columns), Projection(relation, columns, (), star=Star({}))

        def read_on(netsuite: NetSuite) -> bool:
            everything = KeyRange(after=None, through=None)
            try:
                with Prefetcher(ThreadPoolExecutor(1)) as prefetcher:
                    RangeReader(
                        netsuite, key, projection, [], everything, None, self.page_size, None, [], output, prefetcher
                    ).read()
            except Snooze:
                return True
            return False

        output, has_more = _OnePage(), True
        while has_more:
            has_more = self._call(read_on, f"The query has more than one page, so it is read by key={names}. ")
            rows, output.rows = output.rows, []
            for row in (record.row for record in rows):
                yield {name: text for name, text in row.items() if text is not None and name not in ADDED_FIELDS}

    def _call(self, call: Callable[[NetSuite], Any], preface: str = "") -> Any:
        def explained(netsuite: NetSuite) -> Any:
            try:
                return call(netsuite)
            except NsexportError as error:
                # Any other kind is the engine's to handle: a refused login, throttling, an outage.
                if type(error) in (NsexportError, RefusedError):
                    raise QueryError(f"{preface}{error}") from None
                raise

        return self.in_slot(explained)


class _Sparse(Item):
    """NetSuite leaves out a null. A name that the query cannot have selected is still a KeyError."""

    def __init__(self, suiteql: str, item: Item) -> None:
        super().__init__(item)
        self._suiteql = suiteql

    def __missing__(self, name: str) -> None:
        names = _selected_names(self._suiteql)
        if name != name.lower() or (names is not None and name not in names):
            raise KeyError(name)


@lru_cache(maxsize=16)
def _selected_names(suiteql: str) -> frozenset[str] | None:
    """Returns None where the query does not tell, as with a star."""
    # sqlglot takes longer to import than all the rest.
    from nsexport.sources.select_list import read_select_list

    selected = read_select_list(suiteql)
    return frozenset(selected.names) if selected.is_whole else None


class _OnePage(Relay):
    """Stops the reader after each page, so that no slot is held while the loader works on the rows."""

    def __init__(self) -> None:
        super().__init__(lambda rows: self.rows.extend(rows))

    def may_continue(self) -> bool:
        return False
