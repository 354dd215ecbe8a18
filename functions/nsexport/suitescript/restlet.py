"""The RESTlet that runs saved searches."""

from nsexport.suitescript.sdf import Part, element, group, read_scripts, script_file

RESTLET_SCRIPT = "customscript_nsexport_search"
_SCRIPTS = (
    "decimal.js",
    "restlet.js",
    "search_call.js",
    "search_criteria.js",
    "search_cuts.js",
    "search_dates.js",
    "search_fetch.js",
    "search_list.js",
    "search_page.js",
    "search_request.js",
    "search_rows.js",
    "search_saved.js",
)


def restlet_part(*, is_used: bool) -> Part:
    # A RESTlet runs under its caller's role, so a wide audience shows nobody more than they can already search.
    deployment = element(
        "scriptdeployment",
        "customdeploy_nsexport_search",
        allroles=True,
        isdeployed=is_used,
        loglevel="ERROR",
        status="RELEASED",
        title="nsexport Search",
    )
    script = element(
        "restlet",
        RESTLET_SCRIPT,
        group("scriptdeployments", [deployment]),
        name="nsexport Search",
        scriptfile=script_file("restlet.js"),
    )
    return Part(
        objects=[script],
        scripts=read_scripts(_SCRIPTS),
        required_features={"SERVERSIDESCRIPTING"},
        notes=[] if is_used else ["No export uses the RESTlet any more, so it is switched off."],
    )
