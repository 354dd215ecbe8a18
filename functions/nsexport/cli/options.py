from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
