import tomllib
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local
from nsexport.cli.terminal import show, show_json, show_table, tell
from nsexport.config import Config, parse_config
from nsexport.model.errors import UsageError
from nsexport.netsuite.searches.restlet import list_searches
from nsexport.operations.asking import Asker
from nsexport.operations.discover import describe_record, describe_search, parse_name, readable_types

_Type = Annotated[
    str | None, Argument(metavar="[TYPE]", help="A record type or a saved search's ID, to list its columns.")
]
_Searches = Annotated[bool, Option("--searches", help="List the saved searches, through nsexport's RESTlet.")]
_Block = Annotated[
    bool,
    Option("--block", help="Print an export of TYPE, or else a sync of the custom records and lists, for the file."),
]


def discover(
    type_: _Type = None,
    searches: _Searches = False,
    block: _Block = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    as_json: AsJson = False,
) -> None:
    """List the record types that the role can read, a type's columns, or the saved searches.

    Example: nsexport discover salesorder --block --local out
    """
    if searches and (block or type_ is not None):
        raise UsageError("--searches lists them all. For one search, give its ID without --searches.")
    named = None if type_ is None else parse_name(type_)
    with open_deployment(config, env, local) as deployment:
        asker = Asker(deployment.runtime, deployment.connection.client)
        if named:
            _show_columns(asker, *named, block=block, as_json=as_json)
        elif searches:
            _show_searches(asker, as_json=as_json)
        else:
            _show_types(asker, [deployment.runtime.config, *_environments(config)], block=block, as_json=as_json)


def _environments(path: Path) -> list[Config]:
    """Returns the base and each environment of a file that has already been loaded."""
    document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    return [parse_config(document, name) for name in (None, *document.get("environments", {}))]


def _show_types(asker: Asker, configs: list[Config], *, block: bool, as_json: bool) -> None:
    found = asker.ask(lambda netsuite: readable_types(netsuite, configs))
    if as_json:
        show_json(found)
    elif block and found.block:
        _show_block(found.block)
    elif block:
        tell("The role can read no custom record or list that is not in a sync already.")
    else:
        rows = [(one.name, one.table, "yes" if one.shows_rows else "no") for one in found.record_types]
        show_table(["Record type", "Table", "Shows rows"], rows)
        if found.block:
            tell("With --block, this prints a sync of the custom records and lists, to add to the configuration file.")
    for warning in found.warnings:
        tell(warning, "yellow")


def _show_searches(asker: Asker, *, as_json: bool) -> None:
    found = asker.ask(list_searches)
    if as_json:
        show_json(found)
    else:
        show_table(["ID", "Title", "Type"], [(one.id, one.title, one.type) for one in found.searches])
    if found.has_more:
        tell("There are more. NetSuite lists all under Lists > Search > Saved Searches.", "yellow")


def _show_columns(asker: Asker, name: str, is_search: bool, *, block: bool, as_json: bool) -> None:
    found = asker.ask(lambda netsuite: describe_search(netsuite, name)) if is_search else describe_record(asker, name)
    if as_json:
        show_json(found)
    elif block:
        _show_block(found.block)
    else:
        show_table(["Column", "Type"], [(column.name, column.type or "unknown") for column in found.columns])
        if untyped := [column.name for column in found.columns if column.type is None]:
            tell(
                f"These will be text for want of a type, unless `column_types` has one: {', '.join(untyped)}.", "yellow"
            )


def _show_block(block: str) -> None:
    # The first line break lets it be appended to a file that does not end in one.
    show(f"\n{block}")
