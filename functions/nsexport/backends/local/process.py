import uuid
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

LOCK_POLL_SECONDS = 0.002


class LocalProcess:
    """Shows that it is alive by holding a file lock, which the system releases however the process ends."""

    deadline = None

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self.id = uuid.uuid4().hex
        # Probing a lock takes it for a moment, which a second prober would mistake for its owner's being alive.
        self._probing = FileLock(folder / "probing.lock")
        self._life = FileLock(self._lock_path(self.id), thread_local=False)
        with self._probing.acquire(poll_interval=LOCK_POLL_SECONDS):
            for path in list(folder.glob("*.alive")):
                _clear_if_unheld(path)
            self._life.acquire()

    def is_gone(self, process_id: str) -> bool:
        if process_id == self.id:
            return not self._life.is_locked
        with self._probing.acquire(poll_interval=LOCK_POLL_SECONDS):
            return _clear_if_unheld(self._lock_path(process_id))

    def shares_queue_with(self, process_id: str) -> bool:
        """Each command has its queue in memory, and may end as soon as its own run does."""
        return process_id == self.id

    def close(self) -> None:
        with self._probing.acquire(poll_interval=LOCK_POLL_SECONDS):
            self._life.release()
            self._lock_path(self.id).unlink(missing_ok=True)

    def _lock_path(self, process_id: str) -> Path:
        return self._folder / f"{quote(process_id, safe='')}.alive"


def _clear_if_unheld(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            pass
    except Timeout:
        return False
    path.unlink(missing_ok=True)
    return True
