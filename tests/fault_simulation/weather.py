"""Which faults strike, and when. Each seed has its own mix, since one fault that is common can mask another."""

from nsexport.model.events import Refusal
from nsexport.simulator import Outcome
from tests.fault_simulation.feeds import STUCK_AFTER
from tests.support.cloud import WRITES, Fault

_BACKEND_FAULTS = {
    "death before a call": Fault.DIE_BEFORE,
    "death after a call": Fault.DIE_AFTER,
    "failed call": Fault.FAIL,
    "lost reply": Fault.LOSE_REPLY,
}
_WIRE_FAILURES = (Outcome.SERVER_ERROR, Outcome.BAD_GATEWAY, Outcome.CUT_OFF, Outcome.RESET, Outcome.THROTTLE)
_WRONG_PAGES = (Outcome.SHORT_PAGE, Outcome.EMPTY_PAGE)
# For each opportunity, in an average seed.
_CHANCES = {
    "death before a call": 0.0005,
    "death after a call": 0.0005,
    "failed call": 0.002,
    "lost reply": 0.003,
    "hang": 0.0008,
    "slow call": 0.008,
    "failed request": 0.04,
    "wrong page": 0.03,
    "lost message": 0.03,
    "repeated message": 0.04,
    "late message": 0.05,
    "lost trigger": 0.08,
    "repeated trigger": 0.2,
    "late trigger": 0.15,
    "part of a batch sent": 0.1,
    "refused event": 0.08,
    "slow post": 0.02,
    "failed post": 0.04,
    "throttled post": 0.04,
    "refused post": 0.05,
    "lost reply to a post": 0.03,
}
# These strike only in a seed that plays their feature.
_CHANCES_OF_FEATURES = {"refused-logins": ("refused login", 0.012), "timeouts": ("timeout", 0.02)}
SPELLS = ("another integration", "NetSuite outage", "AWS outage", "lost permission")


class Weather:
    def __init__(self, random, trace, plot):
        self._random, self._trace = random, trace
        self._chances = {kind: chance * random.choice((0, 0, 0.5, 1, 1, 2, 4)) for kind, chance in _CHANCES.items()}
        self._chances |= {kind: chance * (part in plot) for part, (kind, chance) in _CHANCES_OF_FEATURES.items()}
        self.is_stormy = False
        # The backend that is down.
        self.outage = None

    def strikes(self, kind, detail="", weight=1):
        if struck := self.is_stormy and self._random.random() < self._chances[kind] * weight:
            self._trace.fault(kind, detail)
        return struck

    def backend_fault(self, name):
        if name.partition(".")[0] == self.outage:
            return Fault.FAIL
        struck = (fault for kind, fault in _BACKEND_FAULTS.items() if self.strikes(kind, name, _weight(name)))
        return next(struck, None)

    def backend_seconds(self, name):
        if self.strikes("hang", name, _weight(name)):
            return STUCK_AFTER * self._random.uniform(0.8, 3)
        return self._random.expovariate(1 / (4 if self.strikes("slow call", name, _weight(name)) else 0.02))

    def lateness(self, kind, detail, may_repeat=True):
        """The delay of each copy of a message or trigger that arrives."""
        if self.strikes(f"lost {kind}", detail):
            return []
        delays = [self._random.uniform(0, 150 if self.strikes(f"late {kind}", detail) else 0.2)]
        if may_repeat and self.strikes(f"repeated {kind}", detail):
            delays.append(self._random.choice((0.2, 5, 200)) * self._random.random())
        return delays

    def outcome(self, call):
        if self.strikes("refused login"):
            return Outcome.REFUSE_LOGIN
        if self.strikes("failed request"):
            return self._random.choice(_WIRE_FAILURES)
        # A loader's query of one page is taken at NetSuite's word.
        may_be_wrong = not (call.query or "").startswith("SELECT id, comments FROM employee") and call.action != "patch"
        return self._random.choice(_WRONG_PAGES) if may_be_wrong and self.strikes("wrong page") else None

    def refusal(self, event):
        if self.strikes("refused event", event.type):
            return self._random.choice((Refusal("InternalFailure"), Refusal("ThrottlingException", throttled=True)))
        return None


def _weight(name):
    """Most calls are reads of the table, and the rarest writes matter most."""
    return 6 if name in ("blobs.copy", "bus.put", "tables.swap") else 2 if name in WRITES else 0.4
