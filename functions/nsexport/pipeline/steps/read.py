from contextlib import suppress
from dataclasses import replace

from nsexport.model.errors import LoginRefusedError, NsexportError
from nsexport.model.source import Snooze
from nsexport.pipeline.output import SliceOutput, TooManyRejected
from nsexport.pipeline.plans import plan_of
from nsexport.pipeline.protocols import open_source
from nsexport.pipeline.rejections import store_rejections, too_many_rejected
from nsexport.pipeline.runtime import Step, feed_of


def read(step: Step) -> None:
    runtime = step.runtime
    if step.run.traits.needs_slot and len(step.run.round.open_jobs) > 1:
        # The refused request may be one too many of the run's own, and would be refused for as long as they go on.
        runtime = replace(runtime, netsuite=lambda: step.runtime.netsuite().yielding())
    source, plan = open_source(runtime, feed_of(step), step), plan_of(step)
    output = SliceOutput(step, plan)
    try:
        if not output.listed.is_whole:
            source.read(plan.reading, step.job.partition_info, output)
    except TooManyRejected:
        output.listed.has_too_many_rejected = True
        output.finish()
    except LoginRefusedError:
        # The worker has to count the refusal even if the save fails.
        with suppress(Exception):
            output.save()
        raise
    except (Snooze, NsexportError):
        output.save()
        raise
    else:
        output.finish()
    finally:
        output.close()
    store_rejections(step, output.listed.slices)
    if output.listed.has_too_many_rejected:
        raise too_many_rejected(step)
