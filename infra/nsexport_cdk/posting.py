from collections.abc import Iterable

from aws_cdk import aws_lambda as lambda_

from nsexport.config import Feed
from nsexport_cdk.credentials import grant_read_secrets
from nsexport_cdk.encryption import Encryption
from nsexport_cdk.files import Files
from nsexport_cdk.state import State


def grant_post(
    function: lambda_.Function, feeds: Iterable[Feed], state: State, files: Files, encryption: Encryption
) -> None:
    if secrets := sorted({feed.http.secret for feed in feeds if feed.http}):
        grant_read_secrets(function, secrets, encryption)
        state.grant_clear_outbox(function)
        files.grant_clear_outbox(function)
