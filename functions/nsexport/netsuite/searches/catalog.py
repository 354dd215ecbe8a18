"""The types of search columns. SOAP's replies name only those of custom fields, and N/search documents none."""

from nsexport.netsuite.catalog import record_type, types_by_name
from nsexport.netsuite.searches.model import Field, Stamp

_LISTS = """
    internalid entity item account subsidiary currency department class location salesrep terms parent createdby
    createdfrom postingperiod partner supervisor
"""
_STANDARD = types_by_name(
    integer=f"{_LISTS} line linesequencenumber lineuniquekey daysopen daysoverdue",
    text="tranid transactionnumber entityid itemid altname companyname firstname lastname email phone memo recordtype",
    boolean="mainline taxline shipping cogs posting closed isinactive isperson",
    decimal="""
        amount fxamount grossamount netamount debitamount creditamount amountpaid amountremaining total taxtotal rate
        fxrate exchangerate quantity quantitybilled quantitycommitted quantityshiprecv quantityavailable
        quantityonhand balance overduebalance creditlimit cost averagecost baseprice
        formulacurrency formulanumeric formulapercent
    """,
    date="trandate duedate closedate shipdate actualshipdate startdate enddate hiredate birthdate formuladate",
    timestamp="lastmodifieddate datecreated createddate lastmodified modified created formuladatetime",
) | {"formulatext": "text"}
_REVEALED = types_by_name(
    text="text textarea clobtext richtext email phone url multiselect",
    boolean="checkbox",
    integer="integer posinteger",
    decimal="currency currency2 poscurrency float posfloat nonnegfloat percent rate ratehighprecision",
    date="date mmyydate",
    timestamp="datetime datetimetz",
)


def is_list(field: Field) -> bool:
    """Whether the RESTlet gives a text beside its value."""
    shows_value = field.summary in (None, "group") and field.name != "internalid"
    return shows_value and (field.type in ("select", "multiselect", "list") or (not field.type and _is_listed(field)))


def type_of(field: Field) -> str | None:
    if field.summary == "count":
        return "integer"
    # A function, such as the month of a date, changes the type. The greatest of a list is a name.
    if field.function or (field.summary in ("min", "max") and _is_listed(field) and field.name != "internalid"):
        return None
    custom_list = "integer" if field.type == "select" and field.name.startswith("cust") and not field.summary else None
    found = _REVEALED.get(field.type or "") or custom_list or _STANDARD.get(field.name)
    return "decimal" if field.summary in ("sum", "avg") and found != "decimal" else found


def stamp_of(search_type: str, date_field: str | None) -> Stamp:
    if record_type(search_type).table == "item" and date_field in (None, "modified", "lastmodifieddate"):
        return Stamp(filter="lastmodifieddate", column="modified")
    name = date_field or ("lastmodified" if search_type.startswith("customrecord") else "lastmodifieddate")
    return Stamp(name, name)


def _is_listed(field: Field) -> bool:
    return field.name in _LISTS.split()
