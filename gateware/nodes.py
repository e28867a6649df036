"""One process for each tree node. Memberships go down and answers come up.

The two directions are independent, so several comparisons can be in a tree at once.
"""

from amaranth import Module, Shape, signed
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from simkrt_model.formats import Formats, round_shift

from .streams import channel, transfer


def answer_shape(formats: Formats, trees: int = 1) -> Shape:
    """A tree's memberships sum to one, so no answer in it is larger than its largest label."""
    return signed(formats.label_bits + formats.membership_bits + (trees - 1).bit_length())


class NodeSignature(wiring.Signature):
    """How a parent sees a child: one answer for each membership, in order."""

    def __init__(self, formats: Formats) -> None:
        super().__init__(
            {
                "membership": Out(stream.Signature(range(formats.membership_one + 1))),
                "answer": In(stream.Signature(answer_shape(formats))),
            }
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeSignature) and self.members == other.members


class LeafProcess(wiring.Component):
    """Answers membership times ``label``."""

    parent: wiring.PureInterface

    def __init__(self, label: int, formats: Formats) -> None:
        if abs(label) > formats.label_max:
            raise ValueError(f"Label {label} does not fit in {formats.label_bits} bits")
        self._label = label
        super().__init__({"parent": In(NodeSignature(formats))})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        membership = self.parent.membership
        transfer(m, [membership], (self.parent.answer, membership.payload * self._label))
        return m


class SplitProcess(wiring.Component):
    """Divides each membership by the next ``share``, and adds up its children's answers."""

    share: stream.Interface
    parent: wiring.PureInterface
    left: wiring.PureInterface
    right: wiring.PureInterface

    def __init__(self, formats: Formats) -> None:
        self._formats = formats
        node = NodeSignature(formats)
        share = stream.Signature(range(formats.kernel_one + 1))
        super().__init__(
            {"share": In(share), "parent": In(node), "left": Out(node), "right": Out(node)}
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        membership, left, right = self.parent.membership, self.left, self.right
        whole = channel(membership.payload.shape(), "whole")
        part = channel(membership.payload.shape(), "part")
        product = round_shift(membership.payload * self.share.payload, self._formats.kernel_bits)
        transfer(m, [membership, self.share], (whole, membership.payload), (part, product))
        transfer(
            m,
            [whole, part],
            (left.membership, part.payload),
            (right.membership, whole.payload - part.payload),
        )
        total = left.answer.payload + right.answer.payload
        transfer(m, [left.answer, right.answer], (self.parent.answer, total))
        return m
