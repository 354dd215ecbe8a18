"""The options that several commands share, and the checks of how they combine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nsexport.config import Export, Feed
from nsexport.model.errors import UsageError

DEFAULT_CONFIG = Path("nsexport.toml")

Name = Annotated[str, Argument(metavar="NAME", help="An export or listener of the configuration file.")]
ConfigFile = Annotated[Path, Option("--config", metavar="FILE", help="The configuration file.")]
Environment = Annotated[str | None, Option("--env", metavar="NAME", help="An environment of that file.")]
Local = Annotated[
    Path | None,
    Option(
        "--local",
        metavar="DIR",
        help="Work on this machine, and keep state and files in DIR, not in the deployed stack.",
    ),
]
NoWait = Annotated[bool, Option("--no-wait", help="Leave the run to the stack, and return at once.")]
WriteBack = Annotated[
    bool, Option("--write-back", help='With --local: let the mode "once" tick its records in NetSuite.')
]
OfRun = Annotated[str | None, Option("--run", metavar="ID", help="Only this run, and its problems.")]
OfProblem = Annotated[str | None, Option("--problem", metavar="ID", help="Only this problem, as `errors` names it.")]
Every = Annotated[bool, Option("--all", help="Every export and listener.")]
AnyName = Annotated[str | None, Argument(metavar="[NAME]", help="An export, a sync or a listener.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask first.")]


def check_may_leave(local: Path | None, *, no_wait: bool) -> None:
    if no_wait and local is not None:
        raise UsageError("With --local this command does the work itself, so it has to wait. Drop --no-wait.")


def check_may_write_back(feed: Feed, local: Path | None, *, write_back: bool) -> None:
    if local is not None and isinstance(feed, Export) and feed.exported_field and not write_back:
        raise UsageError(
            f"exports.{feed.name} ticks {feed.exported_field} in NetSuite, and no other deployment then exports those "
            f"records. If that is intended, pass --write-back. To try it out, use `nsexport preview {feed.name}`."
        )
