"""Dates, from the ways in which people write them to the one way that players read."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED = rf"(?P<m>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<y>\d{4})"
_SPELLINGS = [
    re.compile(rf"{spelling}(?!\d)", re.IGNORECASE | re.ASCII)
    for spelling in (
        rf"{_YEAR}[-/. ](?P<m>\d\d?)[-/. ](?P<d>\d\d?)",
        rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
        rf"{_YEAR}[-/.](?P<m>\d\d?)",
        rf"(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?{_YEAR}",
        # With other separators either order is usual, so only a day past 12 settles it.
        rf"(?P<d>1[3-9]|[23]\d)[-/](?P<m>\d\d?)[-/]{_YEAR}",
        rf"(?P<m>\d\d?)[-/](?P<d>1[3-9]|[23]\d)[-/]{_YEAR}",
        rf"(?P<m>\d\d?)[-/.]{_YEAR}",
        rf"{_DAY}[- ]{_NAMED}[-, ]+{_YEAR}",
        rf"{_NAMED} (?:{_DAY},? )?{_YEAR}",
        rf"{_YEAR}(?:-00){{0,2}}",
    )
]
_ANY_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)", re.ASCII)


def iso_date(text: str) -> tuple[str, bool]:
    """A date as a year, month and day, as far as it has them, and whether that says it all.

    >>> iso_date("3 May 2001"), iso_date("spring 1974"), iso_date("unknown")
    (('2001-05-03', True), ('1974', False), ('unknown', True))
    """
    text = text.strip()
    for match in filter(None, (spelling.match(text) for spelling in _SPELLINGS)):
        found = [part.lower() for part in map(match.groupdict().get, "ymd") if part]
        parts = [_MONTHS.index(part) + 1 if part in _MONTHS else int(part) for part in found]
        with suppress(ValueError):
            whole = date(*[*parts, 1, 1][:3]).isoformat()
            return whole[: 1 + 3 * len(parts)], match.end() == len(text)
    year = _ANY_YEAR.search(text)
    return (year[0], False) if year else (text, True)
