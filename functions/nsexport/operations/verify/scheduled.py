import logging

from nsexport.model.errors import NsexportError
from nsexport.operations.verdicts import note_verdict
from nsexport.operations.verify.verify import verify
from nsexport.pipeline.account import check_account
from nsexport.pipeline.runtime import Runtime

logger = logging.getLogger(__name__)

_UNFINISHED = "The comparison did not finish. Look in the verify Lambda's log, or run `nsexport verify` by hand."


def verify_on_trigger(runtime: Runtime, name: str) -> None:
    """The verdict is stored, for `status` and the alarm. A paused export is behind by design, so it is left alone."""
    if name not in runtime.config.exports:
        return
    if (state := runtime.state_of(name)).paused_at or state.bookmark.watermark is None:
        return
    # If Lambda ends it, this is what stays. It counts only once the Lambda can no longer be at work.
    note_verdict(runtime, name, at=runtime.process.deadline, error=_UNFINISHED)
    try:
        check_account(runtime, runtime.config)
        differences = verify(runtime, name).report.differences
    except NsexportError as error:
        note_verdict(runtime, name, at=runtime.clock.now(), error=str(error))
        logger.error("An export could not be verified", extra={"export": name, "cause": type(error).__name__})
    else:
        level = logging.ERROR if differences else logging.INFO
        logger.log(level, "Verified an export", extra={"export": name, "differences": differences})
