"""The RESTlet, SOAP, and each saved search."""

from contextlib import suppress

from nsexport.config import Export
from nsexport.engine.runtime import Runtime
from nsexport.model.errors import RefusedError, UsageError
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.searches.model import Criteria, PageRequest, Searches, UnsortedError, rising_ids
from nsexport.netsuite.searches.restlet import VERSION, RestletMissingError, RestletVersionError, SearchFailedError
from nsexport.operations.asking import Asker
from nsexport.operations.doctor.columns import read_sample
from nsexport.operations.doctor.logins import ROLE, soap_needs_tba
from nsexport.operations.doctor.report import Finding, failed, passed, warned
from nsexport.sources.search.settings import searches_for

_ROWS_FOR_ORDER = 100
_INSTALL = "Write the project with `nsexport suitescript`, and deploy it to NetSuite."
_SORT = 'Edit the search: on Results, add the column "Internal ID", and choose it under "Sort By", not descending.'
_GRANT = f'Under {ROLE}, give the role "Perform Search" and View on the search\'s record type.'


def check_restlet(asker: Asker, export: Export) -> Finding:
    try:
        # Only the script itself can say that a search failed.
        with suppress(SearchFailedError):
            asker.ask(lambda netsuite: _searches(netsuite, export).describe())
    except RestletMissingError:
        remedy = f"{_INSTALL} It then shows as Released under Customization > Scripting > Script Deployments."
        return failed("restlet_missing", "nsexport's RESTlet is not deployed.", remedy)
    except RestletVersionError as error:
        return failed("restlet_version", f"The RESTlet is not of version {VERSION}.", _INSTALL, error)
    except RefusedError as error:
        remedy = 'Under Customization > Scripting > Script Deployments, add the role to "nsexport Search", on Audience.'
        return failed("restlet_refused", "The role may not call the RESTlet.", remedy, error)
    return passed(f"The RESTlet took the login, and is of version {VERSION}.")


def check_soap(asker: Asker, export: Export) -> Finding:
    try:
        asker.ask(lambda netsuite: _searches(netsuite, export).describe())
    except UsageError as error:
        return soap_needs_tba(error)
    except RefusedError as error:
        remedy = (
            "Under Setup > Company > Enable Features, turn on SOAP Web Services. "
            f'Under {ROLE}, give the role "SOAP Web Services" (Setup, Full).'
        )
        return failed("soap_refused", "NetSuite refuses this role SOAP.", remedy, error)
    return passed("SOAP took the login.")


def check_search(netsuite: NetSuite, runtime: Runtime, export: Export) -> Finding:
    searches = _searches(netsuite, export)
    try:
        description = searches.describe()
        page = searches.page(PageRequest(description, Criteria(), _ROWS_FOR_ORDER, lambda _: "text", sample=True))
        read_sample(runtime, export)
    except UnsortedError:
        return failed("search_unsorted", "The search is not sorted by Internal ID, so it cannot be paged.", _SORT)
    except (SearchFailedError, RefusedError) as error:
        if error.code == "INSUFFICIENT_PERMISSION":
            return failed("search_refused", "The role may not run the search.", _GRANT, error)
        if error.code == "INVALID_SEARCH":
            remedy = (
                "Check `saved_search` and `search_type` under Lists > Search > Saved Searches. Tick Public there, or "
                "add the role on Audience."
            )
            return failed("search_missing", "NetSuite has no such search for this role.", remedy, error)
        remedy = "Run it in NetSuite as the same role, and check `date_field`, `exported_field` and `api`."
        return failed("search_failed", "The search fails in NetSuite.", remedy, error)
    if not (page.total or export.allow_empty or export.exported_field):
        remedy = f"{_GRANT} If it really has none, set `allow_empty = true`."
        return failed("search_empty", "The search shows this role no row.", remedy)
    if not description.is_summary and export.mode != "limit":
        is_sorted = description.sorted_by_id is not False
        try:
            rising_ids(page.rows)
        except UnsortedError:
            is_sorted = False
        if not is_sorted:
            summary = "The search is not sorted by Internal ID, so it will fail once it outgrows a page."
            return warned("search_unsorted", summary, _SORT)
    return passed(f"The search runs. Rows: {page.total:,}.")


def _searches(netsuite: NetSuite, export: Export) -> Searches:
    assert export.saved_search is not None
    return searches_for(netsuite, export, export.saved_search)
