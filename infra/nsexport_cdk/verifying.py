from aws_cdk import aws_lambda as lambda_

from nsexport_cdk.credentials import Credentials
from nsexport_cdk.files import Files
from nsexport_cdk.functions import Functions
from nsexport_cdk.state import State


def verify_function(functions: Functions, state: State, files: Files, credentials: Credentials) -> lambda_.Function:
    """It only compares: it can neither publish nor start a run."""
    function = functions.add(
        "verify",
        "Compares an export's files with NetSuite.",
        seconds=900,
        # Lambda gives a whole processor at this size, and reading the files is what takes the time.
        megabytes=1769,
        # For a temporary database of about 60 bytes a row.
        disk_gigabytes=4,
    )
    # A second try would ask NetSuite everything again, and could meet the next trigger.
    function.configure_async_invoke(retry_attempts=0)
    state.grant_get_and_put(function)
    files.grant_read(function)
    credentials.grant_read(function)
    return function
