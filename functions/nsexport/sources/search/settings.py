"""Which API runs a saved search, and what can be checked of its settings offline."""

from nsexport.config import Export
from nsexport.model.errors import UsageError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.searches.catalog import timestamp_of, type_of
from nsexport.netsuite.searches.model import Field, Searches
from nsexport.netsuite.searches.restlet import RestletSearches
from nsexport.netsuite.searches.soap import SoapSearches
from nsexport.netsuite.searches.soap_types import CUSTOM_RECORD, soap_type
from nsexport.sources.tracking import tracking_for


def searches_for(netsuite: NetSuite, export: Export, search: str) -> Searches:
    if export.api == "restlet":
        return RestletSearches(netsuite, search, export.search_type)
    assert export.search_type is not None, "the configuration demands it of SOAP"
    return SoapSearches(netsuite, search, export.search_type)


def check_search(export: Export) -> None:
    tracking_for(export, None)
    timestamp, *others = export.date_field or (None,)
    try:
        if others or (timestamp and not sql.is_identifier(timestamp)):
            raise UsageError('date_field: a search follows one field, by its id, such as "lastmodifieddate".')
        if timestamp and type_of(Field(timestamp)) == "date":
            raise UsageError(f'date_field: {timestamp!r} is a day with no time. Name a timestamp, or use mode = "all".')
        if export.api == "soap" and export.search_type:
            _check_soap_criteria(export, export.search_type, timestamp)
    except UsageError as error:
        raise UsageError(f"exports.{export.name}.{error}") from None


def _check_soap_criteria(export: Export, search_type: str, date_field: str | None) -> None:
    type_ = soap_type(search_type)
    if search_type == CUSTOM_RECORD and export.mode in ("delta", "once"):
        raise UsageError(
            "search_type: to filter custom records, SOAP needs their own type. "
            'Give its ID, such as "customrecord_contract".'
        )
    if export.exported_field and not type_.has_custom_filters:
        raise UsageError(
            f'exported_field: SOAP cannot filter a search of type {type_.name} on a custom field. Use api = "restlet".'
        )
    if date_field:
        # Only a delta filters on it. In another mode it is the column that gives `_changed_at`.
        if export.mode == "delta" or type_.column_type(None, date_field) != "timestamp":
            type_.time_filter(timestamp_of(search_type, date_field).filter)
    elif export.mode == "delta" and not type_.modified:
        remedies = ['Use mode = "all".']
        if type_.created:
            remedies.append(f'Or follow only new records, with date_field = "{type_.created.filter}".')
        if type_.has_custom_filters:
            remedies.append("Or name a custom Date/Time field in `date_field`.")
        raise UsageError(
            f"mode: SOAP cannot filter a search of type {type_.name} on when a record last changed, "
            f"which a delta needs. {' '.join(remedies)}"
        )
