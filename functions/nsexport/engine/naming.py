"""The names under which a source's columns are published."""

from collections.abc import Iterable, Mapping

from nsexport.config import Export, Feed
from nsexport.model.columns import Column
from nsexport.model.parquet import ColumnNameError, exact, safe_name
from nsexport.model.rows import check_label


def new_name(feed: Feed, name: str) -> str:
    """The name under which a source's column is published."""
    renamed = feed.rename.get(name.lower(), name)
    return safe_name(renamed) if feed.writes_parquet else renamed


def renamed_columns(feed: Feed, columns: Iterable[Column]) -> list[Column]:
    outer = [column for column in columns if not column.nested]
    renamed = [column.model_copy(update={"name": new_name(feed, column.name)}) for column in outer]
    if not feed.writes_parquet:
        return renamed
    if isinstance(feed, Export):
        check_distinct(feed, {column.name: new_name(feed, column.name) for column in outer})
    return list({column.name: exact(column) for column in renamed}.values())


def nameable(feed: Feed, column: Column) -> bool:
    try:
        new_name(feed, column.name)
    except ColumnNameError:
        return False
    return True


def check_distinct(feed: Feed, new_names: Mapping[str, str]) -> None:
    first: dict[str, str] = {}
    for old, new in new_names.items():
        if (other := first.setdefault(new, old)) != old:
            raise ColumnNameError(
                f"The columns {other!r} and {old!r} would both be named {new!r} in Parquet. Name one in `rename`."
                if feed.writes_parquet
                else f"`rename` leaves two columns named {new!r}. Rename the other one too."
            )


def checked_name(feed: Feed, label: object) -> str:
    try:
        return safe_name(check_label(label)) if feed.writes_parquet else check_label(label)
    except (ValueError, ColumnNameError) as error:
        raise ValueError(f"a column that cannot be published: {error}") from None
