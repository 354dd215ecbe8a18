from datetime import timedelta
from typing import Annotated

from pydantic import StrictBool, StrictInt

from nsexport.config.durations import duration_between
from nsexport.config.section import Section, between


class Jobs(Section):
    max_tries: Annotated[StrictInt, between(1, 100)] = 2
    auto_retry: StrictBool = True
    stuck_after: Annotated[timedelta, duration_between("1s", "30d")] = timedelta(hours=10)
    workers: Annotated[StrictInt, between(1, 200)] = 8
    keep: Annotated[timedelta, duration_between("1h", "3650d")] = timedelta(days=30)
