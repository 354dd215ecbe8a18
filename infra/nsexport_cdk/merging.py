from pathlib import Path

from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from nsexport.config import Config
from nsexport.config.feeds import feeds_of, table_of
from nsexport.model.errors import UsageError
from nsexport_cdk.bundle import lambda_code
from nsexport_cdk.bundle_contents import MERGE_REQUIREMENTS, BundleContents
from nsexport_cdk.files import Files
from nsexport_cdk.functions import Functions
from nsexport_cdk.libraries import ON_AMAZON_LINUX_2
from nsexport_cdk.listening import Listening
from nsexport_cdk.state import State
from nsexport_cdk.table_database import TableDatabase
from nsexport_cdk.work_queue import WorkQueue

_MERGE_SECONDS = 900


def check_can_merge(config: Config) -> None:
    for feed in feeds_of(config).values():
        if "table" in feed.to and config.aws.python in ON_AMAZON_LINUX_2:
            raise UsageError(
                f"{table_of(feed)}: a table needs DuckDB, which needs glibc 2.28, and Lambda's Python "
                f'{config.aws.python} has 2.26. Set python = "3.13" under [aws], or take "table" out of `to`.'
            )


class Merging(Construct):
    """Holds what Iceberg tables need: their database, and the one function that writes their rows.

    That function has a bundle of its own, so DuckDB takes none of the room that the user's libraries have.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: Config,
        config_file: Path,
        functions: Functions,
        state: State,
        files: Files,
        work: WorkQueue,
        listening: Listening | None,
        verify: lambda_.Function | None,
    ) -> None:
        super().__init__(scope, id)
        self.database = database = TableDatabase(self, "Database", config=config)
        self.queue = WorkQueue(self, "Merges", worker_seconds=_MERGE_SECONDS)
        contents = BundleContents(
            config_file, config.aws.python, config.aws.architecture, requirements=MERGE_REQUIREMENTS
        )
        with lambda_code(contents) as code:
            self.merge = functions.add(
                "merge",
                "Merges each run's changes into its Iceberg table.",
                seconds=_MERGE_SECONDS,
                # DuckDB gets nearly two processors at this size, and a new account's quota allows no more.
                megabytes=3008,
                disk_gigabytes=10,
                # A job's continuation comes back to it by way of the work queue.
                recursive_loop=lambda_.RecursiveLoop.ALLOW,
                code=code,
            )
        resources = {"TableDatabase": database.name, "MergeQueueUrl": self.queue.queue.queue_url}
        for name, value in resources.items():
            functions.tell_all(name, value)
        self.outputs = resources | {"MergeDeadLetterQueueUrl": self.queue.dead_letters.queue_url}

        exports = [name for name, export in config.exports.items() if "table" in export.to]
        listeners = [name for name, listener in config.listeners.items() if "table" in listener.to]
        state.grant_read_and_put(self.merge)
        files.grant_merge(self.merge)
        # A committed run goes on to its table, even if a deploy has since taken "table" out of its `to`, or renamed it.
        earlier_names = [name for feed in config.feeds if "table" in feed.to for name in feed.renamed_from]
        database.grant(self.merge, [*feeds_of(config), *earlier_names], "glue:CreateTable", "glue:UpdateTable")
        work.grant_send(self.merge)
        self.queue.grant_send(self.merge)
        self.queue.feed(self.merge, at_once=config.workers_at_once + len(listeners))

        planners = [(functions.load, exports + listeners)]
        if listening:
            listening.queue.grant_send(self.merge)
            planners.append((listening.deliver, listeners))
        for function, feeds in planners:
            files.grant_read_table_metadata(function)
            database.grant(function, feeds)
            self.queue.grant_send(function)

        files.grant_expire_snapshots(functions.sweep)
        database.grant(functions.sweep, exports + listeners, "glue:UpdateTable")
        if verify:
            files.grant_read_tables(verify)
            database.grant(verify, exports)
