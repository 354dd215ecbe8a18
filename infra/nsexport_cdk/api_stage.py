import json

from aws_cdk import RemovalPolicy
from aws_cdk import aws_apigatewayv2 as apigatewayv2
from aws_cdk import aws_logs as logs
from constructs import Construct

_LOGGED = {
    "request": "$context.requestId",
    "path": "$context.path",
    "status": "$context.status",
    "milliseconds": "$context.responseLatency",
    "error": "$context.integrationErrorMessage",
}


def add_stage(scope: Construct, api: apigatewayv2.HttpApi, *, log_name: str, per_second: int) -> None:
    log = logs.LogGroup(
        scope,
        "Log",
        # Each group outside /aws/vendedlogs/ lengthens a policy that the account shares, and that can fill up.
        log_group_name=f"/aws/vendedlogs/nsexport/{log_name}",
        retention=logs.RetentionDays.ONE_MONTH,
        removal_policy=RemovalPolicy.DESTROY,
    )
    apigatewayv2.CfnStage(
        scope,
        "Stage",
        api_id=api.api_id,
        stage_name="$default",
        auto_deploy=True,
        default_route_settings=apigatewayv2.CfnStage.RouteSettingsProperty(
            throttling_rate_limit=per_second, throttling_burst_limit=2 * per_second
        ),
        access_log_settings=apigatewayv2.CfnStage.AccessLogSettingsProperty(
            destination_arn=log.log_group_arn, format=json.dumps(_LOGGED)
        ),
    )
