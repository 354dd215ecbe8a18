from typing import Annotated

from typer import Argument

from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local
from nsexport.cli.terminal import show, show_json
from nsexport.model.rows import timestamp_text
from nsexport.model.words import counted
from nsexport.operations import errors as operation

_SHOWN_OF_A_CAUSE = 5
_NOUNS = {
    "run": "failed run",
    "sync": "refusal",
    "name": "doubt",
    "save": "unpublished save",
    "verify": "comparison",
    "outbox": "failing target",
    "row": "rejected row",
    "event": "unsent event",
    "tick": "refused write-back",
}


def errors(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Only this export's or listener's.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    as_json: AsJson = False,
) -> None:
    """List the open problems and failed runs, grouped by cause.

    Example: nsexport errors customers --local out
    """
    with open_deployment(config, env, local) as deployment:
        report = operation.errors(deployment.runtime, name, deployment.count_dead_letters())
    if as_json:
        show_json(report)
        return
    for cause in report.causes:
        show(
            f"{cause.name}: {counted(cause.count, _NOUNS[cause.kind])}, the latest at {timestamp_text(cause.last_at)}",
            "bold",
        )
        show(f"  {cause.cause}", "red")
        for problem in cause.problems[:_SHOWN_OF_A_CAUSE]:
            show("  " + "  ".join(filter(None, (problem.id, problem.record_type, problem.record_id, problem.link))))
        if cause.count > _SHOWN_OF_A_CAUSE:
            show(f"  and {cause.count - _SHOWN_OF_A_CAUSE:,} more; see --json", "dim")
    if report.dead_letters:
        show(f"The stack has {counted(report.dead_letters, 'dead letter')}.", "red")
    if report.causes or report.dead_letters:
        show("Once a cause is fixed: `nsexport retry NAME`. To dismiss one: `nsexport resolve NAME --problem ID`.")
    else:
        show("Nothing needs attention.", "green")
