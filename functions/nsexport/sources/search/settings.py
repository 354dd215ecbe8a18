from nsexport.config import Export
from nsexport.model.errors import UsageError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.searches.catalog import stamp_of, type_of
from nsexport.netsuite.searches.model import Field, Searches
from nsexport.netsuite.searches.restlet import RestletSearches
from nsexport.netsuite.searches.soap import SoapSearches
from nsexport.netsuite.searches.soap_types import date_criterion, soap_type
from nsexport.sources.tracking import tracking_for


def searches_for(netsuite: NetSuite, export: Export, search: str) -> Searches:
    if export.api == "restlet":
        return RestletSearches(netsuite, search, export.search_type)
    assert export.search_type is not None, "the configuration demands it of SOAP"
    return SoapSearches(netsuite, search, export.search_type)


def check_search(export: Export) -> None:
    """Calls nothing."""
    tracking_for(export, None)
    stamp, *others = export.date_field or (None,)
    try:
        if others or (stamp and not sql.is_identifier(stamp)):
            raise UsageError('date_field: a search follows one field, by its id, such as "lastmodifieddate".')
        if stamp and type_of(Field(stamp)) == "date":
            raise UsageError(f'date_field: {stamp!r} is a day with no time. Name a timestamp, or use mode = "all".')
        if export.api == "soap" and export.search_type:
            soap_type(export.search_type)
            date_criterion(stamp_of(export.search_type, stamp).filter)
    except UsageError as error:
        raise UsageError(f"exports.{export.name}.{error}") from None
