"""Using the co-processor of a serial board."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from amaranth.lib import data

from simkrt_hw.gateware.protocol import VERSION, Action, Fact
from simkrt_hw.gateware.registers import (
    ADDRESS,
    MAGIC,
    MAP_VERSION,
    MATCHES,
    MAX_PROTOTYPES,
    PATIENCE_BITS,
    REGISTER,
    WORD_BYTES,
    Arch,
    Command,
    Fault,
    image_words,
)
from simkrt_model.errors import FitError, InputError
from simkrt_model.progress import track

from .serial_link import Link, Port, step

# A command may take this many times its due, and as long as the core waits for memory.
SLOWDOWN, SPARE_CYCLES = 4, 2 << PATIENCE_BITS
MATCH = ("match_index", "match_low", "match_high")


class Ranking(NamedTuple):
    """``matches`` are (index, score), best first. ``checksum`` sums all scores, modulo 2**32."""

    matches: tuple[tuple[int, int], ...] = ()
    checksum: int = 0
    cycles: int = 0

    def merged(self, other: "Ranking") -> "Ranking":
        best = sorted(self.matches + other.matches, key=lambda match: (-match[1], match[0]))
        checksum = (self.checksum + other.checksum) % 2**32
        return Ranking(tuple(best[:MATCHES]), checksum, self.cycles + other.cycles)


class Coprocessor:
    """Refuses any board but one with the model of this ``fingerprint`` and image ``shape``.

    The query is at the start of the board's memory, and ``capacity`` prototypes follow it.
    """

    def __init__(self, port: Port, fingerprint: int, shape: tuple[int, int, int]) -> None:
        self.link, self._name, self._words = Link(port), port.name, image_words(shape)
        memory_words, self._period = self._identify(fingerprint)
        self.capacity = min(memory_words // self._words - 1, MAX_PROTOTYPES)
        if self.capacity < 1:
            raise FitError(
                f"{self._name}: two images need {2 * self._words * WORD_BYTES:,} bytes, "
                f"but the board's memory holds {memory_words * WORD_BYTES:,}"
            )
        self.link.request(_writes(command=Command.ABORT))

    def rank(self, queries: np.ndarray, prototypes: np.ndarray) -> list[Ranking]:
        """Each query's best matches. A gallery that exceeds the memory is loaded in parts."""
        rankings = [Ranking()] * len(queries)
        steps = len(queries) * self.parts(len(prototypes))
        for query, found in track(self._passes(queries, prototypes), "comparing", steps):
            rankings[query] = rankings[query].merged(found)
        return rankings

    def parts(self, prototypes: int) -> int:
        return -(-prototypes // self.capacity)

    def _identify(self, fingerprint: int) -> tuple[int, int]:
        """(words of memory, cycles for each comparison)"""
        asked = [step(Action.ASK, fact) for fact in (Fact.VERSION, Fact.MEMORY_WORDS)]
        asked += _reads("id", "core", "model", "period")
        reply = self.link.request(asked)
        if len(reply) != len(asked) or reply[0] != VERSION:
            raise InputError(f"{self._name}: the board speaks another protocol; build it again")
        _, memory_words, magic, core_word, model, period = reply
        core = _fields("core", core_word)
        if (magic, core.version, core.arch) != (MAGIC, MAP_VERSION, Arch.NETWORK):
            raise InputError(f"{self._name}: the board's core is not one that this SimKRT knows")
        if model != fingerprint:
            raise InputError(
                f"{self._name}: the board holds another model (fingerprint {model:08x}, "
                f"not {fingerprint:08x}); build this one and program the board with it"
            )
        return memory_words, period

    def _passes(self, queries: np.ndarray, prototypes: np.ndarray) -> Iterator[tuple[int, Ranking]]:
        for first in range(0, len(prototypes), self.capacity):
            part = prototypes[first : first + self.capacity]
            # Set before the images, so that a reset at any later time shows as a wrong count.
            self.link.request(_writes(query=0, gallery=self._words * WORD_BYTES, count=len(part)))
            self._store(self._words, part)
            for n in range(len(queries)):
                self._store(0, queries[n : n + 1])
                self._compare(len(part))
                yield n, self._ranking(first, len(part))

    def _store(self, address: int, images: np.ndarray) -> None:
        padded = (image.tobytes().ljust(self._words * WORD_BYTES, b"\0") for image in images)
        self.link.store(address, b"".join(padded))

    def _compare(self, count: int) -> None:
        """The core's own counter times it, so a slow line or a slow clock is no time-out."""
        poll, left = (
            _reads("status", "cycles"),
            SLOWDOWN * (count + 1) * self._period + SPARE_CYCLES,
        )
        word, cycles = self.link.request(_writes(command=Command.COMPARE) + poll)
        while (status := _fields("status", word)).busy and not (status.done or status.error):
            before = word, cycles
            word, cycles = self.link.request(poll)
            left -= (cycles - before[1]) % 2**32
            if word == before[0] and (left < 0 or cycles == before[1]):
                raise self._failed("the core does not finish")
        if status.error:
            known = {fault.value: fault.doc for fault in Fault}
            raise self._failed(f"the core reports an error: {known.get(status.error, 'unknown')}")
        if not status.done:
            raise self._failed("the board was reset while in use")

    def _ranking(self, first: int, count: int) -> Ranking:
        body = _reads("count", "checksum", "cycles")
        for rank in range(min(count, MATCHES)):
            body += _writes(rank=rank) + _reads(*MATCH)
        body += _writes(command=Command.ACKNOWLEDGE)
        held, checksum, cycles, *words = self.link.request(body)
        if held != count:
            raise self._failed("the board was reset while in use")
        rows = (words[at : at + len(MATCH)] for at in range(0, len(words), len(MATCH)))
        matches = tuple((first + index, _signed(low, high)) for index, low, high in rows)
        return Ranking(matches, checksum, cycles)

    def _failed(self, cause: str) -> InputError:
        return InputError(f"{self._name}: {cause}")


def _reads(*names: str) -> list[int]:
    return [step(Action.READ, ADDRESS[name]) for name in names]


def _writes(**values: int) -> list[int]:
    pairs = ((step(Action.WRITE, ADDRESS[name]), value) for name, value in values.items())
    return [word for pair in pairs for word in pair]


def _fields(name: str, word: int) -> data.Const:
    layout = REGISTER[name].layout
    return layout.from_bits(word % 2**layout.size)


def _signed(low: int, high: int) -> int:
    return (high << 32 | low) - (high >> 31 << 64)
