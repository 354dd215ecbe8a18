"""Finds a source's columns and their types, in a few rounds of questions."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from nsexport.config import Export
from nsexport.model.errors import NsexportError, RefusedError
from nsexport.model.source import Host
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.metadata import custom_fields_of, schema_types
from nsexport.netsuite.private_fields import PRIVATE_FIELDS
from nsexport.sources.suiteql.date_survey import DateSurvey
from nsexport.sources.suiteql.dates import looks_like_date
from nsexport.sources.suiteql.findings import Findings
from nsexport.sources.suiteql.probes import SAMPLED_ROWS, Trial, Values, sample_all, sample_of, spread, try_group
from nsexport.sources.suiteql.relation import MOST_NAMED_COLUMNS
from nsexport.sources.suiteql.retries import next_turns
from nsexport.sources.suiteql.rounds import Question, Rounds, optional
from nsexport.sources.suiteql.schema_notes import Expectation, SchemaNotes, Selectable, merge_types

# A query's star brings every column, so a name that is still open after this round can wait for its first value.
_LAST_ROUND_OF_GUESSES = 3
_MOST_SEARCHES_FOR_VALUES = 3


class Survey:
    def __init__(
        self,
        netsuite: NetSuite,
        export: Export,
        selectable: Selectable,
        host: Host,
        known: SchemaNotes,
        *,
        is_full: bool,
    ) -> None:
        """Only where the read `is_full` are new standard columns tried, since earlier rows would lack their values."""
        self._netsuite, self._export, self._selectable, self._relation = (
            netsuite,
            export,
            selectable,
            selectable.relation,
        )
        self._host = host
        self._known, self._adds_standard = known, is_full or not known.names
        topic = f"{'all' if is_full else 'changes'} of {export.record or 'the query'}"
        self.found = Findings.model_validate(host.recall(topic) or {})
        self.rounds = Rounds(host, topic, self.found)
        self._dates = DateSurvey(netsuite, self._relation, self.found)
        timestamps = self._relation.timestamps if export.mode == "delta" or export.date_field else ()
        key = self._relation.key if export.key or self._relation.key_is_sure else ()
        self._required = list(dict.fromkeys([*key, *selectable.named, *timestamps]))

    def list_custom_fields(self) -> None:
        if "custom fields" not in self.found.settled:
            owners = self._selectable.custom_field_owners
            self.found.custom_fields = custom_fields_of(self._netsuite, owners, self._host.shared)
            self.found.settled.add("custom fields")

    def run(self, width: int, retries: int, others: Callable[[], list[Question]] = list) -> SchemaNotes:
        """A round has room for `width` questions, and `others` take the room that is left.

        `retries` is how many of the names that earlier runs were refused are asked for again.
        """
        while questions := self._first_questions() or self._later_questions(width, retries):
            self.rounds.ask([*questions, *others()[: max(width - len(questions), 0)]])
        return self._conclude()

    def missed_columns(self) -> list[str]:
        """Returns the standard columns that are back, unless they are shown to be empty.

        Published rows lack their values.
        """
        return [] if self.found.returned_hold_values is False else self._returned()

    def _first_questions(self) -> list[Question]:
        found, selectable = self.found, self._selectable
        questions: list[Question] = [] if "sample" in found.settled else [self._sample]
        if not any(owner.custom_prefix for owner in selectable.custom_field_owners):
            self.list_custom_fields()
        if "custom fields" not in found.settled:
            questions.append(self.list_custom_fields)
        if "custom fields" in found.settled or not selectable.is_all_named:
            names = [name for name in selectable.schemas_needed(found.custom_fields) if name not in found.schemas]
            questions += [partial(self._read_schema, name) for name in names]
        return questions

    def _later_questions(self, width: int, retries: int) -> list[Question]:
        found = self.found
        if "groups" not in found.settled:
            self._form_groups(retries)
        # A feature brings its columns together.
        if found.resting and any(map(self._exists, self._known.unselectable)):
            found.needed, found.resting = [*found.needed, *([name] for name in found.resting)], []
        if self.rounds.number >= _LAST_ROUND_OF_GUESSES:
            found.guessed = []
        if found.refused:
            found.needed, found.guessed = spread(found.needed, width), spread(found.guessed, width - len(found.needed))
        questions: list[Question] = [partial(self._try_needed, group) for group in found.needed[:width]]
        questions += self._of_dates()
        questions += [partial(self._try_guessed, group) for group in found.guessed[: max(width - len(questions), 1)]]
        if not (found.needed or found.guessed):
            if unseen := self._untyped_and_unseen():
                questions.append(partial(self._look_for_values, unseen))
            if not self._adds_standard and "returned" not in found.settled and self._returned():
                questions.append(self._look_into_returned)
        return questions

    def _sample(self) -> None:
        if not self._selectable.is_all_named:
            values, is_short = sample_all(self._netsuite, self._relation)
            self.found.starred = list(values)
            if is_short and "flags" not in self.found.settled:
                values |= self._sample_flags(values)
        else:
            values = self._sample_required()
        self._note(values)
        self.found.settled.add("sample")

    def _sample_flags(self, values: Values) -> Values:
        """Few rows may show only T and F of a column that has other letters too."""
        flags = [name for name, texts in values.items() if texts <= {"T", "F"}]
        flags = [name for name in flags if sql.is_identifier(self._relation.sql_name(name))][:MOST_NAMED_COLUMNS]
        call = partial(sample_of, relation=self._relation, names=flags, rows=SAMPLED_ROWS)
        return (optional(self._netsuite, call, partial(self.found.settled.add, "flags")) or {}) if flags else {}

    def _sample_required(self) -> Values:
        try:
            values = sample_of(self._netsuite, self._relation, self._required)
        except RefusedError as error:
            for timestamp in set(self._relation.timestamps).intersection(self._required):
                if try_group(self._netsuite, self._relation, [timestamp]).refused:
                    raise self._missing_error(timestamp) from error
            raise
        self.found.accepted.update(self._required)
        return values

    def _note(self, values: Values) -> None:
        self.found.valued.update(values)
        for name, texts in values.items():
            if all(map(looks_like_date, texts)):
                self.found.date_like.add(name)
            elif texts - {"T", "F"} and all(len(text) == 1 for text in texts):
                self.found.lettered.add(name)

    def _read_schema(self, name: str) -> None:
        schemas = self.found.schemas
        schemas[name] = optional(
            self._netsuite, lambda netsuite: schema_types(netsuite, name), lambda: schemas.setdefault(name, None)
        )

    def _form_groups(self, retries: int) -> None:
        found, relation, known, expected = self.found, self._relation, self._known, self._expectation()
        taken = {*found.starred, *found.accepted}

        def group(names: Iterable[str], *, but: Iterable[str] = ()) -> list[Sequence[str]]:
            left_out = taken.union(but)
            new = [name for name in dict.fromkeys(names) if name not in left_out]
            new = [name for name in new if sql.is_identifier(relation.sql_name(name))]
            taken.update(new)
            return [new] if new else []

        essential = [*self._required, *relation.key, *relation.timestamps, *filter(None, [relation.created])]
        if self._selectable.is_all_named:
            found.needed = [] if relation.star_is_whole else group(essential)
        else:
            unstarred = expected.unstarred if self._adds_standard or known.key is None else ()
            found.needed = group([*essential, *known.names, *self._export.column_types, *unstarred])
            queue = found.guessed if relation.star_is_whole else found.needed
            queue += group(expected.custom, but=known.unselectable)
            queue += group(expected.standard if self._adds_standard else (), but=known.unselectable)
            wanted = {*expected.custom, *expected.standard} - taken
            turns = [name for name in known.unselectable if name in wanted]
            found.needed += [[name] for name in turns[:retries]]
            found.resting = turns[retries:]
        found.settled.add("groups")

    def _try_needed(self, group: Sequence[str]) -> None:
        trial = try_group(self._netsuite, self._relation, group)
        for name in trial.refused:
            if name in self._required or name == self._relation.created:
                raise self._missing_error(name)
        self._record(trial, group, self.found.needed)

    def _try_guessed(self, group: Sequence[str]) -> None:
        guessed = self.found.guessed
        call = partial(try_group, relation=self._relation, names=group)
        if trial := optional(self._netsuite, call, partial(guessed.remove, group)):
            self._record(trial, group, guessed)

    def _record(self, trial: Trial, group: Sequence[str], queue: list[Sequence[str]]) -> None:
        self.found.accepted.update(trial.accepted)
        self.found.refused.update(trial.refused)
        queue.extend(trial.left)
        queue.remove(group)

    def _look_for_values(self, names: Sequence[str]) -> None:
        """Where this finds no value, the read still keeps a date from leaving in display format."""
        found, asked = self.found, names[:MOST_NAMED_COLUMNS]
        call = partial(sample_of, relation=self._relation, names=asked, with_values=True)
        values = optional(self._netsuite, call, partial(found.valueless.update, names)) or {}
        self._note(values)
        found.searches_for_values += 1
        # The rows that hold one column's values may have crowded out those that hold another's.
        if not values or found.searches_for_values >= _MOST_SEARCHES_FOR_VALUES:
            found.valueless.update(asked)

    def _returned(self) -> list[str]:
        listed = self._expectation().listed
        return [name for name in self._known.unselectable if name in listed and self._exists(name)]

    def _look_into_returned(self) -> None:
        call = partial(sample_of, relation=self._relation, names=self._returned(), with_values=True)
        settle = partial(self.found.settled.add, "returned")
        if (
            len(self._returned()) <= MOST_NAMED_COLUMNS
            and (values := optional(self._netsuite, call, settle)) is not None
        ):
            self.found.returned_hold_values = bool(values)
        settle()

    def _untyped_and_unseen(self) -> list[str]:
        types = self._presumed_types() | self._export.column_types
        settled = types.keys() | self.found.valued | self.found.valueless
        return [name for name in self._names() if name not in settled]

    def _of_dates(self) -> list[Question]:
        found, types, expected = self.found, self._presumed_types(), self._expectation()
        sure = merge_types(expected.listed, self._published_types())
        names = [name for name in dict.fromkeys([*self._names(), *self._timestamps()]) if name not in sure]
        names = [name for name in names if self._export.column_types.get(name, "text") == "text"]
        suspects = [name for name in names if name in found.date_like and name not in expected.defined]
        suspects = [name for name in suspects if types.get(name, "text") == "text"]
        # A field's definition or the schema may call a column a timestamp, and the table keep it without a zone.
        timed = [name for name in names if types.get(name) == "timestamp"]
        declared = merge_types(expected.hinted, expected.listed, expected.defined, self._export.column_types)
        days = [name for name in self._names() if types.get(name) == "date" and name not in declared]
        return self._dates.questions(suspects, timed, days)

    def _expectation(self) -> Expectation:
        return self._selectable.expect(self.found.custom_fields, self.found.schemas)

    def _published_types(self) -> dict[str, str]:
        """Files hold these columns under these types, which therefore win over the catalog."""
        known = self._known
        return {name: known.types[name] for name in known.names if known.types.get(name, "text") != "text"}

    def _presumed_types(self) -> dict[str, str]:
        expected, known = self._expectation(), self._known
        lettered = [name for name in (*known.lettered, *self.found.lettered) if expected.listed.get(name) == "boolean"]
        published = self._published_types()
        # A field's definition says "timestamp" also of one that was found to have no zone.
        kept = {name: type_ for name, type_ in published.items() if expected.defined.get(name) == "timestamp"}
        types = merge_types(
            expected.hinted,
            known.types,
            expected.listed,
            dict.fromkeys(lettered, "text"),
            published,
            expected.defined,
            {name: type_ for name, type_ in kept.items() if type_ == sql.LOCAL},
        )
        return dict.fromkeys(self._relation.timestamps, "timestamp") | types

    def _exists(self, name: str) -> bool:
        return name in self.found.accepted or name in self.found.starred

    def _timestamps(self) -> list[str]:
        return list(filter(self._exists, self._relation.timestamps))

    def _key(self) -> list[str]:
        key = self._relation.key
        return list(key) if all(map(self._exists, key)) else []

    def _names(self) -> list[str]:
        selectable, found = self._selectable, self.found
        # A query's own order of columns stands, and a table's key leads.
        first = [*selectable.named, *self._key()] if self._relation.star_is_whole else [*self._key(), *selectable.named]
        others = [] if selectable.is_all_named else [*self._known.names, *found.starred, *sorted(found.accepted)]
        others = [name for name in others if name not in PRIVATE_FIELDS]
        return list(filter(self._exists, dict.fromkeys([*first, *others])))

    def _withheld(self, names: Sequence[str]) -> list[str]:
        met = {*self._known.withheld, *self._known.names, *self.found.starred, *self.found.accepted}
        return [] if self._selectable.is_all_named else sorted(PRIVATE_FIELDS.intersection(met).difference(names))

    def _conclude(self) -> SchemaNotes:
        found, known, names, listed = self.found, self._known, self._names(), self._expectation().listed
        # An unconfirmed timestamp is left to the read, should it meet the column.
        types = {
            name: type_
            for name, type_ in self._presumed_types().items()
            if type_ != "timestamp" or name in listed or self._exists(name)
        }
        return known.model_copy(
            update={
                "names": names,
                "withheld": self._withheld(names),
                "key": self._key(),
                "timestamps": self._timestamps(),
                "types": self._dates.corrected(types),
                "starred": [name for name in names if name in found.starred],
                "lettered": sorted(
                    name for name in {*known.lettered, *found.lettered} if listed.get(name) == "boolean"
                ),
                "unselectable": next_turns(known, found.refused, names),
            }
        )

    def _missing_error(self, name: str) -> NsexportError:
        relation = self._relation
        lacks = f"NetSuite has no column {name!r} in {'the query' if relation.star_is_whole else repr(relation.table)}"
        if name in relation.timestamps:
            remedy = 'Set `date_field` to the column that tells when a row changed, or use mode = "all" without it.'
        elif name in self._required:
            remedy = "Check `key` and `columns` against `nsexport discover`."
        else:
            remedy = 'New records cannot be told from edited ones, so set on = ["updated", "deleted"].'
        return NsexportError(f"{lacks} for this role. {remedy}")
