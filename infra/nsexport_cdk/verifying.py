from aws_cdk import aws_lambda as lambda_

from nsexport.config import Config
from nsexport.model.errors import UsageError
from nsexport_cdk.credentials import Credentials
from nsexport_cdk.files import Files
from nsexport_cdk.functions import Functions
from nsexport_cdk.state import State
from nsexport_cdk.work_queue import WorkQueue


def check_can_verify(config: Config) -> None:
    for name, export in config.exports.items():
        # That runtime has SQLite 3.7, without the WITHOUT ROWID tables of a comparison.
        if export.verify_schedule and config.aws.python == "3.11":
            raise UsageError(
                f"exports.{name}.verify_schedule: the SQLite of Lambda's Python 3.11 is too old for a comparison. "
                'Set python = "3.13" under [aws].'
            )


def verify_function(
    functions: Functions, state: State, files: Files, credentials: Credentials, work: WorkQueue
) -> lambda_.Function:
    """It only compares: it can neither publish nor start a run."""
    function = functions.add(
        "verify",
        "Compares an export's files with NetSuite.",
        seconds=900,
        # Lambda gives a whole processor at this size, and reading the files is what takes the time.
        megabytes=1769,
        # The disk holds a temporary database of about 60 bytes a row.
        disk_gigabytes=4,
    )
    # A second try would ask NetSuite everything again, and could meet the next trigger.
    function.configure_async_invoke(retry_attempts=0)
    state.grant_get_and_put(function)
    files.grant_read(function)
    credentials.grant_read(function)
    # Whoever frees a slot wakes the job that waits for it.
    work.grant_send(function)
    return function
