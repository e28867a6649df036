"""Plain names in emitted Verilog."""

import re
from functools import cache

_ESCAPED = re.compile(r"\\(\S+) ")


def plain_identifiers(verilog: str) -> str:
    """Replace every escaped identifier with a simple one that is not in use.

    Amaranth calls an array's element ``\\row[1]``, which some tools confuse with bit 1 of ``row``.
    """
    taken = set(re.findall(r"\w+", verilog))

    @cache
    def plain(name: str) -> str:
        simple = re.sub(r"\W", "_", name)
        while simple in taken or simple[0].isdigit():
            simple = f"_{simple}"
        taken.add(simple)
        return simple

    return _ESCAPED.sub(lambda match: plain(match[1]) + " ", verilog)
