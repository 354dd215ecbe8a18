from typing import Annotated

from typer import Option

from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local, Name, Yes
from nsexport.cli.renaming import finish_renames
from nsexport.cli.terminal import confirm, show, show_json, tell
from nsexport.model.rows import timestamp_text
from nsexport.operations.watermark import WatermarkReport, consequences, move_watermark, parse_watermark


def watermark(
    name: Name,
    moved_to: Annotated[str | None, Option("--set", metavar="TIME", help="Move it to this day or time.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Show the instant up to which an export's changes are published, or move it.

    Example: nsexport watermark customers --set 2026-03-02T10:00:00Z --local out
    """
    with open_deployment(config, env, local) as deployment:
        runtime = deployment.runtime
        export = runtime.config.export(name)
        instant = runtime.state_of(name).bookmark.watermark
        if moved_to is not None:
            deployment.check_can_run(name)
            finish_renames(deployment, name)
            state = runtime.state_of(name)
            instant = parse_watermark(runtime, export, moved_to)
            tell(consequences(export, state, instant), "yellow")
            confirm("Move the watermark?", yes=yes)
            move_watermark(runtime, export, state.bookmark, instant)
    if as_json:
        show_json(WatermarkReport(name=name, watermark=instant))
    else:
        show(timestamp_text(instant) if instant else f"{name} has no watermark yet.")
