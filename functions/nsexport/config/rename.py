from typing import Annotated

from pydantic import AfterValidator

from nsexport.model.rows import check_label


def _distinct(names: dict[str, str]) -> dict[str, str]:
    """An old name is matched in any letter case, and a new one is kept as written."""
    renames: dict[str, str] = {}
    taken: set[str] = set()
    for old, new in names.items():
        old, new = check_label(old.strip().lower()), check_label(new)
        if old in renames or new.lower() in taken:
            raise ValueError(f"names {old if old in renames else new!r} more than once. Give each column one name.")
        renames[old] = new
        taken.add(new.lower())
    return renames


Rename = Annotated[dict[str, str], AfterValidator(_distinct)]
