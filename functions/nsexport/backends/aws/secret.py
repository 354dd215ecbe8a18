from __future__ import annotations

from typing import TYPE_CHECKING

from aws_lambda_powertools.utilities.parameters import GetParameterError, SecretsProvider
from botocore.exceptions import ClientError

from nsexport.backends.aws.failures import DENIED
from nsexport.model.errors import NoCredentialsError, NsexportError, SecretDeniedError, TransientError

if TYPE_CHECKING:
    from mypy_boto3_secretsmanager import SecretsManagerClient

# A worker that still holds replaced credentials would spend one of the five logins that NetSuite allows to fail.
_KEPT_SECONDS = 10
_EMPTY = "{}"


class StoredSecret:
    def __init__(self, client: SecretsManagerClient, secret_id: str) -> None:
        self._client = client
        self._provider = SecretsProvider(boto3_client=client)
        self._secret_id = secret_id

    def read(self) -> str:
        try:
            text = str(self._provider.get(self._secret_id, max_age=_KEPT_SECONDS))
        except GetParameterError as error:
            cause = error.__context__
            code = cause.response["Error"]["Code"] if isinstance(cause, ClientError) else None
            # A secret made with no value at all has the error code of one that does not exist.
            if code == "ResourceNotFoundException" and "staging label" in str(cause):
                raise NoCredentialsError from error
            kind = SecretDeniedError if code in DENIED else TransientError
            raise kind(f"The secret {self._secret_id} could not be read: {error}") from error
        if text.strip() == _EMPTY:
            raise NoCredentialsError
        return text

    def read_other(self, secret_id: str) -> str:
        try:
            text = self._provider.get(secret_id, max_age=_KEPT_SECONDS)
        except GetParameterError as error:
            raise TransientError(
                f"The secret {secret_id} could not be read: {error} Check its name and region."
            ) from error
        if not isinstance(text, str):
            raise NsexportError(f"The secret {secret_id} is binary. Store it as text.")
        return text

    def forget(self) -> None:
        self._provider.clear_cache()  # type: ignore[no-untyped-call]

    def write(self, text: str) -> None:
        self._client.put_secret_value(SecretId=self._secret_id, SecretString=text)
