from collections.abc import Mapping, Sequence

from aws_cdk import Acknowledgment, Validations
from aws_cdk import aws_iam as iam
from constructs import IConstruct


def allow(
    grantee: iam.IGrantable,
    actions: Sequence[str],
    resources: Sequence[str],
    conditions: Mapping[str, object] | None = None,
) -> None:
    """The CDK's own grants add whole families of actions, such as scans and deletes, that no handler calls."""
    statement = iam.PolicyStatement(actions=list(actions), resources=list(resources), conditions=conditions)
    grantee.grant_principal.add_to_principal_policy(statement)


def holder_of(grantee: iam.IGrantable) -> iam.Role | iam.ManagedPolicy:
    """Returns the construct on which cdk-nag reports the grantee's statements."""
    holder = grantee if isinstance(grantee, iam.ManagedPolicy) else grantee.grant_principal
    assert isinstance(holder, iam.Role | iam.ManagedPolicy)
    return holder


def acknowledge(scope: IConstruct, rule: str, reason: str) -> None:
    """Serves an app that runs cdk-nag's AwsSolutions pack."""
    Validations.of(scope).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))
