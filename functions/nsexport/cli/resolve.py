from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment, Local, Name, OfProblem, OfRun, Yes
from nsexport.cli.terminal import confirm, show, user_name
from nsexport.config.feeds import feed_named
from nsexport.operations.removed import is_removed
from nsexport.operations.resolve import dismiss, what_is_dismissed
from nsexport.operations.selection import is_message_of, select
from nsexport.operations.sweep import sweep_export


def resolve(
    name: Name,
    run: OfRun = None,
    problem: OfProblem = None,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    yes: Yes = False,
) -> None:
    """Dismiss problems without trying them again. A failed run among them is cancelled.

    Example: nsexport resolve customers --run 20260302T101500Z-0007 --local out
    """
    with open_deployment(config, env, local) as deployment:
        runtime = deployment.runtime
        is_gone = is_removed(runtime, name)
        selection = select(runtime, name if is_gone else feed_named(runtime.config, name).name, run, problem)
        parts = what_is_dismissed(runtime, name, selection)
        if has_dead_letters := selection.is_everything and deployment.count_dead_letters() > 0:
            parts.append("its dead letters, if it has any")
        if not parts:
            show(f"{name}: there is nothing to dismiss.")
            return
        confirm(f"Dismiss {' and '.join(parts)}? What a problem held back stays unpublished.", yes=yes)
        dismiss(runtime, name, selection, user_name())
        if (is_gone or selection.waiting.posts) and not deployment.works_unattended:
            # On this machine no sweep comes by itself.
            sweep_export(runtime, runtime.state_of(name))
        if has_dead_letters:
            deployment.take_dead_letters(is_message_of(name), send_again=False)
    show(f"{name}: dismissed {' and '.join(parts)}.")
