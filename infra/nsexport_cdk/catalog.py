from collections.abc import Collection

from aws_cdk import Stack, Token
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_

from nsexport.model.catalog import table_names
from nsexport_cdk.policies import acknowledge, allow

# A role's policies hold 10,240 characters, and its other grants need their share.
_ROOM_FOR_TABLES = 5000
_LONGEST_ARN_START = len('"arn:aws-us-gov:glue:ap-southeast-1:123456789012:",')


def grant_keep_tables(function: lambda_.Function, database: str, feeds: Collection[str]) -> None:
    """Glue asks for each action on the table, on its database and on the catalog."""
    tables = [f"table/{database}/{table}" for feed in feeds for table in table_names(feed)]
    if not tables:
        return
    stack = Stack.of(function)
    if sum(_LONGEST_ARN_START + len(table) for table in tables) > _ROOM_FOR_TABLES:
        tables = [f"table/{database}/*"]
        assert isinstance(function.role, iam.Role)
        region = "<AWS::Region>" if Token.is_unresolved(stack.region) else stack.region
        account = "<AWS::AccountId>" if Token.is_unresolved(stack.account) else stack.account
        acknowledge(
            function.role,
            f"IAM5[Resource::arn:<AWS::Partition>:glue:{region}:{account}:{tables[0]}]",
            "A policy has no room for the names of so many tables.",
        )
    arns = [stack.format_arn(service="glue", resource=name) for name in ("catalog", f"database/{database}", *tables)]
    allow(function, ["glue:GetTables", "glue:CreateTable", "glue:UpdateTable"], arns)
