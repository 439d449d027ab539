"""Files that fsspec finds by their URL, such as root://host//store/a.root."""

import re
from typing import Any, Self

from hepnets.errors import InputError

# With fsspec's chains, as in simplecache::https://…. A colon alone makes no URL.
_START = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")
_LOGIN, _QUERY = re.compile(r"(?<=://)[^/\s]*@"), re.compile(r"(://[^?\s]*)\?\S*")


class Url(str):
    """As text it has no login and no query, so no message or record can give away a token."""

    whole: str

    def __new__(cls, whole: str) -> Self:
        url = super().__new__(cls, without_secrets(whole))
        url.whole = whole
        return url

    def __str__(self) -> Self:
        return self

    # It may be the query that tells two files apart.
    def __eq__(self, other: object) -> bool:
        return self.whole == getattr(other, "whole", other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.whole)


def is_url(path: object) -> bool:
    return isinstance(path, str) and bool(_START.match(path))


def as_url(text: object) -> Url:
    return text if isinstance(text, Url) else Url(str(text))


def without_secrets(text: str) -> str:
    """The text without the login and the query of any URL in it."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", text))


def file_system(url: Url) -> tuple[Any, str]:
    """fsspec's file system for the URL, and the file's name in it."""
    import fsspec  # slow to import

    try:
        return fsspec.url_to_fs(url.whole)
    except Exception as error:
        # Both name a package to install, if one is missing.
        causes = "; ".join(str(cause) for cause in (error.__cause__, error) if cause)
        raise InputError(f"{url}: cannot be opened ({without_secrets(causes)})") from None


def matching_urls(pattern: Url) -> list[str]:
    """The files that `*` and `[…]` match, in alphabetical order, each with the pattern's query."""
    address, mark, query = pattern.whole.partition("?")
    if not (wild := re.search(r"[*\[].*", pattern)):
        return []
    system, name = file_system(Url(address))
    try:
        matches = system.glob(name, detail=True)
    except Exception as error:  # each file system has errors of its own
        raise InputError(f"{pattern}: cannot be listed ({without_secrets(str(error))})") from None
    system.invalidate_cache()  # XRootD would seek a name with a query in this listing, in vain
    # A file system's own names may lack the host and the login.
    start, own_start = address.removesuffix(wild[0]), name.removesuffix(wild[0])
    return [
        Url(start + match.removeprefix(own_start) + mark + query)
        for match, facts in sorted(matches.items())
        if facts["type"] != "directory"
    ]
