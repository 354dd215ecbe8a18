"""The Lambdas work from the file that was deployed. A run begun from another would fail, or replace a good one."""

from collections.abc import Iterable

from nsexport.config import Config
from nsexport.config.feeds import feeds_of, table_of
from nsexport.model.errors import UsageError
from nsexport.operations.deployed import Deployed, all_settings_of, last_deployed, settings_of
from nsexport.pipeline.runtime import Runtime


def check_deployed(runtime: Runtime, stack_settings: str, names: Iterable[str]) -> None:
    """The stack's hash tells whether all exports agree. Which of them do, only a sweep of that deploy can tell."""
    config = runtime.config
    if all_settings_of(config) == stack_settings:
        return
    deployed = last_deployed(runtime)
    if deployed.all_settings != stack_settings:
        raise UsageError(f"This file is not the one that was just deployed. {_remedy(config)}")
    for name in names:
        if found := _difference(config, deployed, name):
            raise UsageError(found)


def _difference(config: Config, deployed: Deployed, name: str) -> str | None:
    feeds = feeds_of(config)
    if name not in deployed.exports:
        cause = "is not deployed"
    elif name not in feeds:
        cause = "is deployed, and is not in this file"
    elif deployed.exports[name].settings != settings_of(config, feeds[name]):
        cause = "is deployed with other settings, or another [netsuite], than this file has"
    else:
        return None
    return f"{table_of(feeds[name]) if name in feeds else f'exports.{name}'} {cause}. {_remedy(config)}"


def any_difference(config: Config, deployed: Deployed, name: str) -> str | None:
    if found := _difference(config, deployed, name):
        return found
    if name in config.exports and (schedule := deployed.exports[name].schedule) != config.exports[name].schedule:
        return f"exports.{name} is deployed with {schedule or 'no schedule'}, unlike in this file. {_remedy(config)}"
    return None


def _remedy(config: Config) -> str:
    deploy = f"cdk deploy -c env={config.environment}" if config.environment else "cdk deploy"
    return f"Run `{deploy}`, or use the file that was deployed."
