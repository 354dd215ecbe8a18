from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Remembered(Generic[Value]):
    """A property that is worked out at its first use, perhaps by two threads at once.

    In Python 3.11 `cached_property` holds one lock for all instances, so one slow call would hold up every thread.
    """

    def __init__(self, work_out: Callable[[Any], Value]) -> None:
        self._work_out = work_out

    def __get__(self, instance: object, owner: type) -> Value:
        value = vars(instance)[self._work_out.__name__] = self._work_out(instance)
        return value
