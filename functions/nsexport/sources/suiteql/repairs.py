"""Reading again the keys that a comparison found wrong."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from nsexport.model.records import deletion_of
from nsexport.model.request import Repair
from nsexport.model.rows import key_parts, timestamp_text
from nsexport.model.samples import Relay
from nsexport.model.source import Output, Reading, RowOutput
from nsexport.netsuite.deletion_log import LONGEST_LISTED
from nsexport.sources.suiteql.keys import Key

_KEYS_PER_PARTITION = 1000


def repair_partitions(repair: Repair, now: datetime) -> list[dict[str, Any]]:
    return [
        {"repair": keys[start : start + _KEYS_PER_PARTITION], "if_absent": if_absent, "at": timestamp_text(now)}
        for keys, if_absent in ((repair.fetch, "keep"), (repair.gone, "gone"), (repair.left, "left"))
        for start in range(0, len(keys), _KEYS_PER_PARTITION)
    ]


def read_repair(
    read_where: Callable[[Sequence[str], RowOutput], None],
    key: Key,
    reading: Reading,
    partition_info: dict[str, Any],
    output: Output,
) -> None:
    found: set[str] = set()
    for condition in key.among([key_parts(one, len(reading.key)) for one in partition_info["repair"]]):
        read_where([condition], relay := Relay(output.emit, output.add_column))
        found.update(relay.keys_read())
    if (if_absent := partition_info["if_absent"]) != "keep":
        at, absent = partition_info["at"], [one for one in partition_info["repair"] if one not in found]
        records = [deletion_of(one, reading.key, reading.columns, at) for one in absent]
        # The log may yet show the deletion to a poll.
        if if_absent == "gone":
            listed_until = timestamp_text(datetime.fromisoformat(at) + LONGEST_LISTED)
            for record in records:
                record.change, record.listed_until = "deleted", listed_until
        output.emit(records)
