"""The console on a person's machine."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from flask import Flask

from nsexport.cli.options import check_may_write_back
from nsexport.cli.serving import serve
from nsexport.cli.terminal import tell, user_name
from nsexport.config.feeds import feed_named
from nsexport.console.app import create_app
from nsexport.console.site import Site
from nsexport.console.token_door import TokenDoor
from nsexport.model.errors import NsexportError
from nsexport.operations.posting import report_outbox
from nsexport.operations.sweep import sweep_only
from nsexport.wiring.local import LocalDeployment

if TYPE_CHECKING:
    from nsexport.wiring.stack import StackDeployment

_UPKEEP_SECONDS = 1
# An action has started its runs by then.
_ATTENDED_SECONDS = 30


@contextmanager
def _serving(site: Site, port: int) -> Iterator[None]:
    door = TokenDoor(user_name())

    def app_at(host: str) -> Flask:
        door.host = host
        return create_app(site, door)

    with serve(app_at, port):
        tell("Open this address, and keep it to yourself. Ctrl-C stops the console.")
        print(door.address, flush=True)
        yield


def serve_stack(stack: "StackDeployment", port: int) -> None:
    from nsexport.backends.aws.failures import explained

    def prepare(names: Sequence[str]) -> None:
        # The console may outlast a deploy.
        stack.look_again()
        stack.check_can_run(*names)

    runtime = stack.runtime
    with _serving(
        Site(runtime.config, stack.description, lambda: replace(runtime), prepare, explained=explained), port
    ):
        threading.Event().wait()


class LocalConsole:
    """It works only on what a person has asked of it, so looking at a folder takes no work from another process."""

    def __init__(self, deployment: LocalDeployment, folder: Path, *, write_back: bool) -> None:
        self._deployment, self._folder, self._write_back = deployment, folder, write_back
        self._asked_at: dict[str, float] = {}

    def attend_to(self, names: Sequence[str]) -> None:
        self._deployment.check_can_run(*names)
        for name in names:
            feed = feed_named(self._deployment.runtime.config, name)
            check_may_write_back(feed, self._folder, write_back=self._write_back)
        self._asked_at.update(dict.fromkeys(names, time.monotonic()))

    def serve(self, port: int, fire_schedules: Callable[[], None] | None = None) -> None:
        deployment, runtime = self._deployment, self._deployment.runtime
        site = Site(
            runtime.config,
            deployment.description,
            lambda: replace(runtime),
            self.attend_to,
            works_unattended=False,
            has_schedules=fire_schedules is not None,
        )
        deployment.forget_expired()
        with deployment.serving(runtime.config.workers_at_once) as check, _serving(site, port):
            while True:
                if fire_schedules:
                    fire_schedules()
                time.sleep(_UPKEEP_SECONDS)
                check()
                self._keep_up()

    def _keep_up(self) -> None:
        runtime, asked_at = self._deployment.runtime, self._asked_at.copy()
        try:
            sweep_only(replace(runtime), asked_at)
        except* NsexportError as failures:
            for error in failures.exceptions:
                tell(str(error), "red")
        for name, at in asked_at.items():
            run = runtime.state_of(name).run
            is_busy = (run and run.is_active) or report_outbox(runtime, name)
            if not is_busy and time.monotonic() - at > _ATTENDED_SECONDS and self._asked_at[name] == at:
                del self._asked_at[name]
