"""What SOAP calls a search's type, and its date criteria."""

from typing import NamedTuple

from nsexport.config.spelling import suggest
from nsexport.model.errors import UsageError
from nsexport.netsuite.catalog import record_type
from nsexport.netsuite.soap import namespace

_BY_NAMESPACE = {
    ("sales", "transactions"): "Transaction Opportunity AccountingTransaction",
    ("relationships", "lists"): "Customer Contact Vendor Partner Job EntityGroup",
    ("accounting", "lists"): "Item Account Bin Classification Department Location Subsidiary GiftCertificate",
    ("employees", "lists"): "Employee",
    ("employees", "transactions"): "TimeBill",
    ("support", "lists"): "SupportCase Issue Solution Topic",
    ("marketing", "lists"): "Campaign PromotionCode",
    ("scheduling", "activities"): "CalendarEvent Task PhoneCall",
    ("communication", "general"): "Note Message",
    ("filecabinet", "documents"): "File Folder",
    ("customization", "setup"): "CustomRecord",
}
_DATE_CRITERIA = {
    name.lower(): name for name in ("lastModifiedDate", "dateCreated", "lastModified", "created", "createdDate")
}


class SoapType(NamedTuple):
    name: str
    namespace: str


_TYPES = {
    name.lower(): SoapType(f"{name}SearchAdvanced", namespace(*place))
    for place, names in _BY_NAMESPACE.items()
    for name in names.split()
}


def soap_type(search_type: str) -> SoapType:
    family = "customrecord" if search_type.startswith("customrecord") else record_type(search_type).table
    if found := _TYPES.get(search_type) or _TYPES.get(family):
        return found
    raise UsageError(f"search_type: SOAP has no search of type {search_type!r}. {suggest(search_type, _TYPES)}")


def date_criterion(field: str) -> str | None:
    """None for a custom field."""
    if field.startswith("cust"):
        return None
    if field not in _DATE_CRITERIA:
        raise UsageError(f"date_field: over SOAP it is a custom field, or one of {', '.join(_DATE_CRITERIA)}.")
    return _DATE_CRITERIA[field]
