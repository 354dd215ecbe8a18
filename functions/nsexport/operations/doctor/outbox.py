"""Whether the saves that could not be posted at once are being sent."""

from datetime import timedelta

from nsexport.model.errors import RefusedError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.moment import read_moment
from nsexport.operations.doctor.report import Finding, failed, passed
from nsexport.suitescript.outbox import OUTBOX_FIELDS, OUTBOX_RECORD

# The sender runs every 15 minutes.
_LONGEST_STAY = timedelta(hours=1)


def check_outbox(netsuite: NetSuite) -> Finding:
    answer, too_old = OUTBOX_FIELDS["answer"], sql.before("created", read_moment(netsuite).now - _LONGEST_STAY)
    try:
        stuck = netsuite.suiteql(sql.select([answer], OUTBOX_RECORD, [too_old]))
    except RefusedError as error:
        remedy = "Write the project with `nsexport suitescript`, and deploy it to NetSuite."
        return failed(
            "outbox_missing", "NetSuite shows this role no outbox, so no listener may be set up.", remedy, error
        )
    if not stuck.items:
        return passed("The role sees no message that has waited for over an hour.")
    # Any role may write an entry, so only an HTTP status is repeated.
    answers = {row.get(answer, "") for row in stuck.items}
    statuses = sorted(text for text in answers if len(text) == 3 and text.isdecimal())
    return failed(
        "outbox_stuck",
        f"Messages that have waited for over an hour: {len(stuck.items):,}{' or more' if stuck.has_more else ''}. "
        f"Their last HTTP answers: {', '.join(statuses) or 'none'}.",
        'Under Customization > Scripting > Script Deployments, check that "nsexport Sender" is Scheduled, and read its '
        "Execution Log. For 401, put what `nsexport credentials --webhook` prints under Setup > Company > API Secrets.",
    )
