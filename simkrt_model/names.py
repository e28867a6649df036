"""One spelling for names that look the same."""

import unicodedata


def plain(name: str) -> str:
    """macOS stores an accent apart from its letter, and spreadsheets bring no-break spaces."""
    return unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ")


def caseless(name: str) -> str:
    return plain(name).casefold()
