"""The co-processor's register map. The gateware, the C header and the manual all derive from it."""

from enum import IntEnum
from typing import NamedTuple

from amaranth.lib import data

MAGIC = int.from_bytes(b"SKRT")
# Rises only if a register changes its meaning; new registers do not raise it.
MAP_VERSION = 1
ADDRESS_BITS = 6
WORD_BYTES = 4
# The best matches that the core keeps, and so the most neighbours that can vote.
MATCHES = 16
INDEX_BITS = 20
MAX_PROTOTYPES = (1 << INDEX_BITS) - 1
# A memory that neither takes nor answers a read for this long is given up on.
PATIENCE_BITS = 16


class Code(IntEnum):
    """A number with a line for the manual."""

    doc: str

    def __new__(cls, value: int, doc: str) -> "Code":
        member = int.__new__(cls, value)
        member._value_, member.doc = value, doc
        return member


class Arch(Code):
    NETWORK = 1, "a process network; its prototypes are images"


class Command(Code):
    COMPARE = 1, "compare the query with every prototype, and keep the best matches"
    ABORT = 2, "stop, and drop any result and error; taken at any time"
    ACKNOWLEDGE = 3, "drop the result and the error, which lowers the interrupt; taken at any time"


class Fault(Code):
    NONE = 0, "no error"
    COMMAND = 1, "no such command"
    NOT_READY = 2, "a command came while the core was not ready; what was running goes on"
    ALIGNMENT = 3, "an address is not a multiple of 4"
    COUNT = 4, f"more than {MAX_PROTOTYPES:,} prototypes"
    MEMORY = 5, f"the memory was silent for {1 << PATIENCE_BITS:,} cycles; the command is dropped"


class Field(NamedTuple):
    name: str
    bits: int
    doc: str


class Register(NamedTuple):
    """``access`` is "r", "w" or "rw". Fields start at bit 0."""

    name: str
    access: str
    doc: str
    fields: tuple[Field, ...] = ()

    @property
    def layout(self) -> data.StructLayout:
        return data.StructLayout({field.name: field.bits for field in self.fields})


# A register's word address is its place here, so new ones go at the end.
REGISTERS = (
    Register("id", "r", f'0x{MAGIC:08X}, "SKRT"'),
    Register(
        "core",
        "r",
        "what the core is",
        (
            Field("version", 8, f"of this map: {MAP_VERSION}"),
            Field("arch", 8, "the architecture"),
            Field("matches", 8, "how many best matches it keeps"),
        ),
    ),
    Register("model", "r", "a fingerprint of the integer model that it holds"),
    Register(
        "image",
        "r",
        "the model's input",
        (
            Field("width", 12, "pixels"),
            Field("height", 12, "pixels"),
            Field("channels", 4, "1 for grey, 3 for RGB"),
        ),
    ),
    Register("fraction", "r", "a score's fraction bits, signed"),
    Register("period", "r", "cycles for each comparison, if memory keeps up"),
    Register("command", "w", "starts a command"),
    Register(
        "status",
        "r",
        "how the last command stands",
        (
            Field("ready", 1, "COMPARE would be taken"),
            Field("busy", 1, "a command is running, or its reads are still coming back"),
            Field("done", 1, "a result is waiting"),
            Field("error", 4, "the first error since the last ACKNOWLEDGE or ABORT"),
        ),
    ),
    Register(
        "control",
        "rw",
        "settings",
        (Field("interrupt", 1, "raise the interrupt while done or error is set"),),
    ),
    Register("query", "rw", "byte address of the query"),
    Register("gallery", "rw", "byte address of the first prototype; the rest follow it"),
    Register("count", "rw", "prototypes to compare; 0 is allowed"),
    Register("cycles", "r", "cycles that the last COMPARE took, modulo 2**32"),
    Register("checksum", "r", "the sum of all its scores, modulo 2**32"),
    Register("found", "r", "its matches: the lesser of count and the core's matches"),
    Register("rank", "rw", "which match the next three show; 0 is the best"),
    Register("match_index", "r", "that match's place in the gallery; of equal scores, the first"),
    Register("match_low", "r", "its signed score, bits 0 to 31"),
    Register("match_high", "r", "its signed score, bits 32 to 63"),
)
REGISTER = {register.name: register for register in REGISTERS}
ADDRESS = {register.name: address for address, register in enumerate(REGISTERS)}


def image_words(shape: tuple[int, int, int]) -> int:
    """In memory an image is its bytes in raster order, low byte first, padded to whole words."""
    height, width, channels = shape
    return -(-height * width * channels // WORD_BYTES)
