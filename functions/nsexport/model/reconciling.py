"""How far a delta has been compared with its source. A pass covers every row once, in shares that follow the polls."""

from datetime import datetime

from nsexport.model.stored import Part


class Findings(Part):
    compared: int = 0
    # These rows were missing or differed, and those had vanished from the source.
    published: int = 0
    removed: int = 0


class EndedPass(Findings):
    ended_at: datetime


class Pass(Findings):
    # Times are by the source's clock.
    started_at: datetime
    # This share of the pass has to be done before the next poll.
    due: float = 0
    # The pass's first run stores the partitions in this work file, and the first `done` of them have been compared.
    partitions: str | None = None
    size: int = 0
    done: int = 0
    # The current state had so many keys then.
    rows: int = 0


class Comparison(Part):
    """Holds what a reconciling run is asked for. By default that is the share that is due."""

    is_whole_pass: bool = False
    accepts_removals: bool = False
