"""Whatever discards or sends again asks first. The answer counts only for the question that was shown."""

from collections.abc import Sequence

from flask import abort, flash, make_response, render_template, request

from nsexport.model.fingerprint import fingerprint

# The session's cookie carries the notes, and holds 4 KB.
_MOST_NOTES, _LONGEST_NOTE = 4, 400


def ask(title: str, lines: Sequence[str], button: str, back: str, *, discards: bool) -> None:
    """Returns once the person has agreed. Until then it answers with the question, which posts the form again."""
    question = fingerprint({"title": title, "lines": list(lines)})
    if request.form.get("agreed") != question:
        page = {"title": title, "lines": lines, "button": button, "back": back, "discards": discards}
        abort(make_response(render_template("ask.html", fields=form_with(agreed=question), **page)))


def form_with(**changes: str) -> list[tuple[str, str]]:
    kept = (pair for pair in request.form.items(multi=True) if pair[0] not in ("csrf_token", *changes))
    return [*kept, *changes.items()]


def tell(done: str | None, notes: Sequence[str] = ()) -> None:
    """The next page shows it."""
    if done:
        flash(done, "good")
    for note in notes[:_MOST_NOTES]:
        flash(note[:_LONGEST_NOTE], "warn")
    if len(notes) > _MOST_NOTES:
        flash("Others stay open for other reasons.", "warn")
