from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from constructs import Construct

from nsexport_cdk.policies import acknowledge, allow, holder_of


class Encryption(Construct):
    """Holds the user's KMS key. Without one, each service encrypts with a key of its own, which needs no grant."""

    def __init__(self, scope: Construct, id: str, *, key_id: str | None) -> None:
        super().__init__(scope, id)
        if key_id and not key_id.startswith("arn:"):
            key_id = Stack.of(self).format_arn(service="kms", resource="key", resource_name=key_id)
        self.key = kms.Key.from_key_arn(self, "Key", key_id) if key_id else None

    def grant_decrypt(self, service: str, grantee: iam.IGrantable) -> None:
        """What is stored keeps the key that it was written with, which the file may no longer name.

        So the grant covers any key, but only when the service decrypts something that the role may read anyway.
        """
        any_key = Stack.of(self).format_arn(service="kms", region="*", account="*", resource="key/*")
        allow(grantee, ["kms:Decrypt"], [any_key], _through(service))
        acknowledge(
            holder_of(grantee),
            "IAM5[Resource::arn:<AWS::Partition>:kms:*:*:key/*]",
            "A file or a secret keeps the key that it was written with, and the stack does not know the earlier keys.",
        )

    def grant_encrypt(self, service: str, grantee: iam.IGrantable) -> None:
        if self.key:
            allow(grantee, ["kms:GenerateDataKey"], [self.key.key_arn], _through(service))


def _through(service: str) -> dict[str, object]:
    return {"StringLike": {"kms:ViaService": f"{service}.*.amazonaws.com"}}
