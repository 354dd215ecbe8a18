from collections.abc import Sequence

from aws_cdk import ArnFormat, SecretValue, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_secretsmanager as secretsmanager
from constructs import Construct

from nsexport_cdk.encryption import Encryption
from nsexport_cdk.policies import acknowledge, allow
from nsexport_cdk.retention import keep

# Secrets Manager ends an ARN with six random characters, and also accepts the ARN without them.
_ANY_SUFFIX = "-??????"


class Credentials(Construct):
    def __init__(self, scope: Construct, id: str, *, secret_id: str | None, encryption: Encryption) -> None:
        super().__init__(scope, id)
        self._encryption = encryption
        self.secret_id = secret_id or self._new_secret().secret_arn
        self._arns = _arns(self, secret_id) if secret_id else [self.secret_id]

    def grant_read(self, grantee: iam.IGrantable) -> None:
        _grant_read(grantee, self._arns, self._encryption)

    def grant_replace(self, grantee: iam.IGrantable) -> None:
        allow(grantee, ["secretsmanager:PutSecretValue"], self._arns)
        self._encryption.grant_encrypt("secretsmanager", grantee)

    def _new_secret(self) -> secretsmanager.Secret:
        secret = secretsmanager.Secret(
            self,
            "Secret",
            description="NetSuite credentials. Store them with `nsexport credentials`.",
            # A change to this text would overwrite the credentials of every stack at its next deploy.
            secret_string_value=SecretValue.unsafe_plain_text("{}"),
            encryption_key=self._encryption.key,
        )
        keep(secret, "NsexportCredentialsSecret")
        acknowledge(secret, "SMG4", "NetSuite issues the credentials, and an administrator replaces them there.")
        return secret


def grant_read_secrets(function: lambda_.Function, secret_ids: Sequence[str], encryption: Encryption) -> None:
    """These secrets exist outside the stack."""
    for secret_id in secret_ids:
        _grant_read(function, _arns(function, secret_id), encryption)


def _grant_read(grantee: iam.IGrantable, arns: Sequence[str], encryption: Encryption) -> None:
    allow(grantee, ["secretsmanager:GetSecretValue"], arns)
    encryption.grant_decrypt("secretsmanager", grantee)


def _arns(scope: Construct, secret_id: str) -> list[str]:
    if secret_id.startswith("arn:"):
        return [secret_id, secret_id + _ANY_SUFFIX]
    return [
        Stack.of(scope).format_arn(
            service="secretsmanager",
            resource="secret",
            resource_name=secret_id + _ANY_SUFFIX,
            arn_format=ArnFormat.COLON_RESOURCE_NAME,
        )
    ]
