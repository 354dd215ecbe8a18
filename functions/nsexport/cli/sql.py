from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nsexport.cli.deployment import open_existing_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local
from nsexport.cli.results import show_aligned, show_as_csv, show_as_json
from nsexport.model.errors import UsageError


def sql(
    query: Annotated[
        str | None, Argument(metavar="[QUERY]", help="One DuckDB query. Exports and listeners are its tables.")
    ] = None,
    file: Annotated[Path | None, Option("--file", metavar="FILE", help="Read the query from this file.")] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV, with a header.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    as_json: AsJson = False,
) -> None:
    """Query the current state of any exports with DuckDB, on this machine.

    Example: nsexport sql "SELECT count(*) FROM customers" --local out
    """
    # DuckDB is slow to import, and no other command needs it at once.
    from nsexport.operations.sql.query import run_query

    if as_csv and as_json:
        raise UsageError("--csv and --json ask for different output. Pass one of them.")
    text = _text_of(query, file)
    show = show_as_json if as_json else show_as_csv if as_csv else show_aligned
    with open_existing_deployment(config, env, local) as deployment, run_query(deployment.runtime, text) as result:
        show(result.columns, result.batches)


def _text_of(query: str | None, file: Path | None) -> str:
    if file is None and query is not None:
        if query.lower().endswith(".sql") and len(query.split()) == 1:
            raise UsageError(f"{query} looks like a file, not a query. Pass it as --file {query}.")
        return query
    if file is None or query is not None:
        raise UsageError("Pass either a query, or --file with a file that holds one.")
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{file} cannot be read ({error.strerror}). Check the path after --file.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 text. Save it in that encoding.") from error
