import re

# A spreadsheet may trim a cell before it looks for a formula, and some take the full-width signs for one too.
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@\uff0d\uff0b\uff1d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-\d*\.?\d+(?:[eE][-+]?\d+)?", re.ASCII)


def inert(text: str) -> str:
    """Returns a CSV cell that no spreadsheet takes for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text
