"""The words of an alert, within what SNS takes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nsexport.config import Config
from nsexport.model.stored import Part
from nsexport.operations.alerts.troubles import ACCOUNT, Trouble
from nsexport.operations.certificate import RENEW
from nsexport.operations.discretion import discreet
from nsexport.pipeline.runtime import Runtime

# SNS takes a subject of under 100 characters. It takes a body of 256 KB, but several must fit in one table item.
_LONGEST_SUBJECT = 99
_LONGEST_BODY = 24_000
_CAUSES, _LINKS, _NAMES = 3, 10, 40


class _Kind(NamedTuple):
    began: str
    ended: str
    remedy: str


_SETTLE = "`nsexport errors {name}` lists them. Fix the cause and run `nsexport retry {name}`, or `nsexport resolve`."
KINDS = {
    "failed": _Kind(
        "failed",
        "no longer fails",
        "`nsexport errors {name}` has the whole error. Fix the cause, and run `nsexport retry {name}`.",
    ),
    "stopped": _Kind(
        "is stopped",
        "is no longer stopped",
        "Do as the cause says, and deploy any change. Until then no run starts, and a listener keeps its saves.",
    ),
    "left": _Kind(
        "was removed with work left open",
        "was put back, taken over or resolved",
        "Put it back, name it in another's `renamed_from`, or give that up with `nsexport resolve {name}`.",
    ),
    "overdue": _Kind(
        "is overdue",
        "is no longer overdue",
        "See `nsexport status {name}`, and check that its schedule and the queue's trigger are enabled.",
    ),
    "delayed": _Kind(
        "cannot post its events",
        "posts its events again",
        "They are kept, and tried again. Fix the target or its secret. `nsexport retry {name}` tries at once.",
    ),
    "silent": _Kind(
        "is silent",
        "hears saves again",
        "In NetSuite, check the script's deployments, its log and its outbox. Read the webhook function's log.",
    ),
    "differs": _Kind(
        "failed its comparison with NetSuite",
        "agrees with NetSuite again",
        "Run `nsexport verify {name}`, and then with --repair.",
    ),
    "row": _Kind("has rejected rows", "has no rejected rows left", _SETTLE),
    "event": _Kind("has undelivered events", "has no undelivered events left", _SETTLE),
    "tick": _Kind("has failed write-backs", "has no failed write-backs left", _SETTLE),
    "refused": _Kind(
        "is refused",
        "is accepted again",
        "Every export that logs in waits. Fix the role or run `nsexport credentials`, and then `nsexport doctor`.",
    ),
    "missing": _Kind("has no credentials", "has credentials", "Every export that logs in waits until then."),
    "expiring": _Kind("needs a new certificate", "no longer needs a new certificate", RENEW),
}


class Message(Part):
    subject: str
    body: str


def compose(
    runtime: Runtime, at: str, began: Sequence[Trouble], ended: Sequence[tuple[str, str]], still: Iterable[str]
) -> Message:
    """`ended` has names with their kinds of trouble, and `still` the names that were unwell before and remain so."""
    config, console = runtime.config, runtime.console_url
    new: dict[tuple[str, str], list[Trouble]] = {}
    for trouble in began:
        new.setdefault((_owner(config, trouble.name), trouble.kind), []).append(trouble)
    over: dict[tuple[str, str], list[str]] = {}
    for name, kind in ended:
        over.setdefault((_owner(config, name), kind), []).append(name)
    bad = [f"{_who(owner, [one.name for one in all_])} {KINDS[kind].began}" for (owner, kind), all_ in new.items()]
    good = [f"{_who(owner, names)} {KINDS[kind].ended}" for (owner, kind), names in over.items()]

    opening = f"Stack {config.stack_name}, NetSuite account {config.netsuite.account}, at {at}."
    if config.environment:
        opening += f" Give each command --env {config.environment}."
    closing = [f"Recovered: {_some(good, '; ')}."] if good else []
    if remaining := sorted(set(still)):
        closing.append(f"Still unwell: {_some(remaining)}.")
    sections, room = [], _LONGEST_BODY
    for number, ((owner, kind), troubles) in enumerate(new.items()):
        section = "\n".join(
            [bad[number], *_details(kind, troubles), *([f"  Page: {_page(console, owner, kind)}"] if console else [])]
        )
        if (room := room - len(section.encode())) < 0:
            sections.append(f"Also: {_some(bad[number:], '; ')}. `nsexport status` lists them all.")
            break
        sections.append(section)
    return Message(subject=_subject(config, bad, good), body="\n\n".join([opening, *sections, *closing]))


def _page(console: str, owner: str, kind: str) -> str:
    if owner == ACCOUNT:
        return f"{console}/"
    return f"{console}/exports/{owner}" if kind in ("overdue", "silent") else f"{console}/problems?name={owner}"


def _owner(config: Config, name: str) -> str:
    return (export.sync if (export := config.exports.get(name)) else None) or name


def _who(owner: str, names: Sequence[str]) -> str:
    return owner if names == [owner] else f"{owner} ({names[0] if len(names) == 1 else f'{len(names)} tables'})"


def _details(kind: str, troubles: Sequence[Trouble]) -> Iterator[str]:
    if len(troubles) > 1:
        yield f"  Tables: {_some([trouble.name for trouble in troubles])}"
    elif troubles[0].count:
        yield f"  Count: {troubles[0].count}"
    causes: dict[str, str] = {}
    for trouble in troubles[:_NAMES]:
        for cause in trouble.causes():
            causes.setdefault(discreet(cause), trouble.name)
    for cause, name in list(causes.items())[:_CAUSES]:
        yield f"  Cause{f' ({name})' if len(troubles) > 1 and len(causes) > 1 else ''}: {cause}"
    if len(causes) > _CAUSES:
        yield "  There are other causes too."
    yield f"  Remedy: {KINDS[kind].remedy.format(name=troubles[0].name if len(troubles) == 1 else 'TABLE')}"
    for link in list(dict.fromkeys(link for trouble in troubles for link in trouble.links))[:_LINKS]:
        yield f"  {link}"


def _some(items: Sequence[str], separator: str = ", ") -> str:
    return separator.join(items[:_NAMES]) + (f" and {len(items) - _NAMES:,} more" if len(items) > _NAMES else "")


def _subject(config: Config, bad: Sequence[str], good: Sequence[str]) -> str:
    first, *others = [*bad, *good]
    ending = f", and {len(others):,} more" if others else ""
    text = f"{first}{ending} [{config.stack_name}]"
    return text.encode("ascii", "replace").decode()[:_LONGEST_SUBJECT]
