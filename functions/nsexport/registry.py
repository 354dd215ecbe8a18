"""Every source and destination, by name. Each is imported when it is first used, so that a cold start stays short."""

# An export names one of these as a key. Each value is a `SourceKind`.
SOURCES = {
    "record": "nsexport.sources.kinds:SUITEQL",
    "query": "nsexport.sources.kinds:SUITEQL",
    "saved_search": "nsexport.sources.kinds:SEARCH",
    "loader": "nsexport.sources.kinds:LOADER",
}
# A feed in one of these modes has this source instead.
SOURCES_OF_MODES = {
    "once": "nsexport.sources.kinds:ONCE",
    "listener": "nsexport.sources.kinds:INBOX",
}
# `to` names these, and a run delivers to them in this order. Each value is a `Destination`.
# A table comes first, so that a run which finds it dropped has sent nothing and can start afresh.
DESTINATIONS = {
    "table": "nsexport.destinations.table.destination:Table",
    "files": "nsexport.destinations.files.destination:Files",
    "events": "nsexport.destinations.events.destination:Events",
    "http": "nsexport.destinations.http.destination:Http",
}
