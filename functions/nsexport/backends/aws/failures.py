"""What the SDK raises on a person's machine, as errors with a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore import exceptions as sdk
from botocore.parsers import ResponseParserError

from nsexport.model.errors import NsexportError, UsageError

DENIED = ("AccessDenied", "AccessDeniedException", "AuthorizationError", "KMS.AccessDeniedException", "KmsAccessDenied")
_NOT_SIGNED_IN = (
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
)
_NO_IDENTITY = (
    sdk.NoCredentialsError,
    sdk.PartialCredentialsError,
    sdk.CredentialRetrievalError,
    sdk.ProfileNotFound,
    sdk.ConfigParseError,
    sdk.SSOError,
    sdk.TokenRetrievalError,
)
_SIGN_IN = "Sign in to AWS, for example with `aws sso login`, and check AWS_PROFILE."


@contextmanager
def unless_denied() -> Iterator[None]:
    try:
        yield
    except sdk.ClientError as error:
        if error.response["Error"]["Code"] not in DENIED:
            raise


@contextmanager
def explained(without_stack: str = "") -> Iterator[None]:
    try:
        yield
    except (sdk.NoRegionError, sdk.InvalidRegionError) as error:
        raise UsageError(
            f"No valid AWS region is set. Set AWS_REGION, or the profile's, to the stack's. {without_stack}".strip()
        ) from error
    except _NO_IDENTITY as error:
        raise UsageError(
            f"There are no usable AWS credentials ({error}). {_SIGN_IN} {without_stack}".strip()
        ) from error
    except sdk.ClientError as error:
        code = error.response["Error"]["Code"]
        if code in _NOT_SIGNED_IN:
            raise UsageError(f"AWS did not accept your credentials ({code}). {_SIGN_IN}") from error
        if code in DENIED:
            raise UsageError(
                f"{error}\nAsk for that permission, or use another AWS_PROFILE. "
                "docs/reference/cli.md names the policies."
            ) from error
        raise NsexportError(f"{error}\nTry again. If it lasts, check that the stack's resources exist.") from error
    except (sdk.BotoCoreError, ResponseParserError) as error:
        raise NsexportError(f"A call to AWS failed: {error}\nCheck the network and the region.") from error
