from collections.abc import Sequence

from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from constructs import Construct

from nsexport.model.ports import OUTBOX
from nsexport_cdk.encryption import Encryption
from nsexport_cdk.policies import allow
from nsexport_cdk.retention import keep


class State(Construct):
    def __init__(self, scope: Construct, id: str, *, encryption: Encryption) -> None:
        super().__init__(scope, id)
        self._encryption = encryption
        self.table = dynamodb.Table(
            self,
            "Table",
            partition_key=dynamodb.Attribute(name="pk", type=dynamodb.AttributeType.STRING),
            sort_key=dynamodb.Attribute(name="sk", type=dynamodb.AttributeType.STRING),
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            time_to_live_attribute="expires_at",
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
            encryption_key=encryption.key,
        )
        keep(self.table, "NsexportStateTable")

    def grant_read_and_put(self, grantee: iam.IGrantable) -> None:
        allow(grantee, ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem"], [self.table.table_arn])
        self._encryption.grant_decrypt("dynamodb", grantee)

    def grant_read_only(self, grantee: iam.IGrantable, *, partitions: Sequence[str], keys_of: Sequence[str]) -> None:
        """It may read the items of `partitions`, and of the partitions `keys_of` nothing but the keys."""
        whole = {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": list(partitions)}}
        allow(grantee, ["dynamodb:GetItem", "dynamodb:Query"], [self.table.table_arn], whole)
        keys = {
            "ForAllValues:StringLike": {"dynamodb:LeadingKeys": list(keys_of), "dynamodb:Attributes": ["pk", "sk"]},
            # Without this, a query that names no attribute would pass, and return them all.
            "StringLike": {"dynamodb:Select": "SPECIFIC_ATTRIBUTES"},
        }
        allow(grantee, ["dynamodb:Query"], [self.table.table_arn], keys)
        self._encryption.grant_decrypt("dynamodb", grantee)

    def grant_get_and_put(self, grantee: iam.IGrantable) -> None:
        allow(grantee, ["dynamodb:GetItem"], [self.table.table_arn])
        self.grant_put(grantee)

    def grant_put(self, grantee: iam.IGrantable) -> None:
        allow(grantee, ["dynamodb:PutItem"], [self.table.table_arn])
        self._encryption.grant_decrypt("dynamodb", grantee)

    def grant_delete(self, grantee: iam.IGrantable) -> None:
        allow(grantee, ["dynamodb:DeleteItem"], [self.table.table_arn])

    def grant_clear_inbox(self, grantee: iam.IGrantable) -> None:
        inboxes = {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": ["inbox/*"]}}
        allow(grantee, ["dynamodb:DeleteItem"], [self.table.table_arn], inboxes)

    def grant_clear_outbox(self, grantee: iam.IGrantable) -> None:
        outboxes = {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": [f"{OUTBOX}/*"]}}
        allow(grantee, ["dynamodb:DeleteItem"], [self.table.table_arn], outboxes)
