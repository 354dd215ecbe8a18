from datetime import datetime
from typing import Any

from nsexport.model.reconciling import EndedPass, Pass
from nsexport.model.stored import Part


class Bookmark(Part):
    """Holds how far an export is published. Any work file that it names, at any depth, is kept."""

    watermark: datetime | None = None
    # The next window starts no earlier than this timestamp.
    next_from: str | None = None
    is_set_by_hand: bool = False
    # What is published may have gaps that no poll would fill.
    needs_full_load: bool = False
    origin_hash: str | None = None
    source_hash: str | None = None
    config_hash: str | None = None
    revision: str | None = None
    had_rows: bool = False
    has_published: bool = False
    schema_cache: str | None = None
    index: str | None = None
    # The next poll's request repeats these three.
    was_reread: bool = False
    was_miscounted: bool = False
    rows_last_read: int | None = None
    # This pass is under way, and that one was the last to end.
    reconciling: Pass | None = None
    reconciled: EndedPass | None = None
    # A person moved the watermark on to this timestamp, so no earlier change is owed an event.
    skipped_to: str | None = None
    # Each of these destinations holds everything up to the watermark, written with the identity that is noted here.
    whole_in: dict[str, Any] = {}
    # Each destination and acknowledgement keeps its own state here, which the pipeline does not read.
    states: dict[str, Any] = {}
    # An earlier release left this, and the next plan has `migrations` turn it into the index.
    to_migrate: Any = None
