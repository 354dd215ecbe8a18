"""What of a failure may go into a mail, or to a viewer of the console."""

import re

from nsexport.config import Export, Feed
from nsexport.model.problems import Problem
from nsexport.netsuite.catalog import record_type
from nsexport.sources.links import fill, netsuite_page

_LONGEST_CAUSE = 800
# nsexport's own words hold no record data. Each pattern matches from where another's words begin to the very end.
_QUOTATIONS = [
    (re.compile(pattern, re.DOTALL), kept)
    for pattern, kept in (
        # An exception that nsexport did not expect is stored as its type and its text. An expected one may name a key.
        (rf"^(?!(?:{'|'.join(Export.model_fields)}): )(\w+): .*", r"An unexpected \1 was raised."),
        (r" raised (\w+).*?( \(line \d+\))?(\. Fix the transform\. Then run `nsexport retry`\.)?$", r" raised \1\2."),
        (r"(\.py:\w+) returned .*", r"\1 returned what cannot be published."),
        (r"((?:NetSuite|The RESTlet) answered[^:]*?)(?: \(operation [^)]*\))?(?::.*|\.$)", r"\1."),
        (r"\b(\w+(?:Error|Exception)): .*", r"\1."),
        # These two end earlier. A loader may have made a row's keys of values.
        (r"The column .* is not declared\.", "A column is not declared."),
        (r"(The role no longer sees the [a-z ]+) ['\"].*['\"] \((-?\d+)\)", r"\1 \2"),
    )
]
_PAGE_OF_AN_ID = re.compile(r"https://[\w-]+\.app\.netsuite\.com/app/[\w/]+\.nl\?(rectype=\w+&)?id=-?\d+", re.ASCII)


def discreet(cause: str) -> str:
    for quotation, kept in _QUOTATIONS:
        cause = quotation.sub(kept, cause, count=1)
    cause = "".join(filter(str.isprintable, " ".join(cause.split())))
    return cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:_LONGEST_CAUSE]}..."


def discreet_link(account: str, feed: Feed, problem: Problem) -> str | None:
    """Returns only NetSuite's own page for an internal id. A `link` template and a `key` can hold any column."""
    link = problem.link
    if problem.kind != "tick":
        if isinstance(feed, Export) and _may_lack_internal_id(feed):
            return None
        if feed.link:
            page = problem.record_type and _has_internal_id(feed) and netsuite_page(account, problem.record_type)
            link = fill(page, {"id": problem.record_id}) if page else None
    return link if link and _PAGE_OF_AN_ID.fullmatch(link) else None


def _may_lack_internal_id(export: Export) -> bool:
    """A row that is read without its `id` goes by its `key`."""
    return bool(export.key and "id" not in export.key and not (export.record and "id" in (export.columns or ("id",))))


def _has_internal_id(feed: Feed) -> bool:
    if not isinstance(feed, Export):
        return True
    return record_type(feed.record).key == ("id",) if feed.record else feed.saved_search is not None
