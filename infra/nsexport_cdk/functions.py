from collections.abc import Mapping

from aws_cdk import Duration, RemovalPolicy, Size
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct
from pydantic.alias_generators import to_snake

from nsexport.config import Config
from nsexport_cdk.bundle_contents import CONFIG_IN_BUNDLE
from nsexport_cdk.policies import acknowledge

LOAD_SECONDS = 900
_EXPORTS_OF_A_SHORT_SWEEP = 200
_ARCHITECTURES = {"arm64": lambda_.Architecture.ARM_64, "x86_64": lambda_.Architecture.X86_64}


class Functions(Construct):
    """Holds a Lambda for each handler, with a role of its own that starts out able only to write its log."""

    def __init__(
        self, scope: Construct, id: str, *, config: Config, code: lambda_.Code, resources: Mapping[str, str]
    ) -> None:
        super().__init__(scope, id)
        self._config, self._code = config, code
        settings = {**resources, "ConfigFile": CONFIG_IN_BUNDLE, "Environment": config.environment}
        self._variables = {_variable(name): value for name, value in settings.items() if value}
        self._all: list[lambda_.Function] = []

        # One call starts all of a sync's exports: up to 6,000 requests to AWS, on under a third of a processor.
        self.schedule = self.add("schedule", "Starts a run when its schedule fires.", seconds=300, megabytes=512)
        self.load = self.add(
            "load",
            "Plans, reads and publishes runs, and sends their events.",
            seconds=LOAD_SECONDS,
            megabytes=1024,
            # All that a job reads between two checkpoints waits on disk, uncompressed. Lambda has no more than this.
            disk_gigabytes=10,
            # A job queues its own continuation, and Lambda would drop the chain after about 16 hops.
            recursive_loop=lambda_.RecursiveLoop.ALLOW,
        )
        # After a sync's runs, a sweep makes about 7 requests for each export, one after another.
        seconds = 120 if len(config.exports) <= _EXPORTS_OF_A_SHORT_SWEEP else 300
        self.sweep = self.add("sweep", "Rescues jobs, tidies up and reports health.", seconds=seconds, megabytes=512)

    def tell_all(self, name: str, value: str) -> None:
        """Those that are added later are told too."""
        self._variables[_variable(name)] = value
        for function in self._all:
            function.add_environment(_variable(name), value)

    def add(
        self,
        handler: str,
        description: str,
        *,
        seconds: int,
        megabytes: int,
        disk_gigabytes: int | None = None,
        recursive_loop: lambda_.RecursiveLoop | None = None,
        code: lambda_.Code | None = None,
    ) -> lambda_.Function:
        name, aws = handler.capitalize(), self._config.aws
        log = logs.LogGroup(
            self, f"{name}Log", retention=logs.RetentionDays.ONE_MONTH, removal_policy=RemovalPolicy.DESTROY
        )
        role = iam.Role(self, f"{name}Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        log.grant_write(role)
        function = lambda_.Function(
            self,
            name,
            description=description,
            code=code or self._code,
            handler=f"nsexport.handlers.{handler}.handler",
            runtime=lambda_.Runtime(f"python{aws.python}", lambda_.RuntimeFamily.PYTHON),
            architecture=_ARCHITECTURES[aws.architecture],
            timeout=Duration.seconds(seconds),
            memory_size=megabytes,
            ephemeral_storage_size=Size.gibibytes(disk_gigabytes) if disk_gigabytes else None,
            recursive_loop=recursive_loop,
            environment=self._variables,
            role=role,
            log_group=log,
        )
        acknowledge(function, "L1", "`[aws] python` sets the runtime, and the bundle is built for that version.")
        self._all.append(function)
        return function


def _variable(name: str) -> str:
    return f"NSEXPORT_{to_snake(name).upper()}"
