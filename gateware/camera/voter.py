"""The vote among the best matches, equal to ``simkrt_model.knn.vote``."""

from collections import Counter
from collections.abc import Sequence

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.build import Platform
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ..arithmetic import register
from ..ranker import Ranker

LABEL_BITS = 10
# Cycles from a rank to the size of its class, through the ranker's memory and two here.
LOOK_UP_CYCLES = 7


class Voter(wiring.Component):
    """Holds the gallery's labels. ``add`` appends ``new``, and ``vote`` finds the ``winner`` and
    its ``score`` among the ranker's matches. Either ends with a pulse of ``done``."""

    add: Signal
    new: Signal
    count: Signal
    vote: Signal
    winner: Signal
    score: Signal
    done: Signal

    def __init__(self, ranker: Ranker, labels: Sequence[int], *, room: int, neighbors: int) -> None:
        self._ranker, self._labels, self._room, self._neighbors = ranker, labels, room, neighbors
        super().__init__(
            {
                "add": In(1),
                "new": In(LABEL_BITS),
                "count": Out(range(room + 1), init=len(labels)),
                "vote": In(1),
                "winner": Out(LABEL_BITS),
                "score": Out(ranker.match.score.shape()),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        rank, score, most = self._ranker.rank, self._ranker.match.score, self._neighbors
        adding, appends = Signal(), Signal()
        label, size = self._gallery(m, adding, appends)
        tally = data.StructLayout({"votes": range(most + 1), "total": signed(len(score) + 5)})
        ours, best = Signal(tally), Signal(tally)
        candidate, its_score = Signal.like(label), Signal.like(score)
        voters, standing = Signal(range(most + 1)), Signal(range(most + 1))
        waiting = Signal(LOOK_UP_CYCLES)
        ahead = register(m, ours.total > best.total, "ahead")
        wins = (ours.votes > best.votes) | ((ours.votes == best.votes) & ahead)
        m.d.sync += [waiting.eq(waiting >> 1), self.done.eq(0)]

        def then(state: str, new_rank: Value | int = 0) -> None:
            m.d.sync += [rank.eq(new_rank), waiting.eq(-1)]
            m.next = state

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [standing.eq(0), adding.eq(self.add)]
                with m.If(self.add):
                    then("add")
                with m.Elif(self.vote):
                    m.d.sync += best.eq(0)
                    then("stand")
            with m.State("add"), m.If(~waiting[0]):
                m.d.comb += appends.eq(1)
                m.d.sync += [self.count.eq(self.count + 1), self.done.eq(1)]
                m.next = "idle"
            # Each voter's class stands in turn, and its allies are counted.
            with m.State("stand"), m.If(~waiting[0]):
                m.d.sync += [candidate.eq(label), its_score.eq(score), ours.eq(0)]
                m.d.sync += [voters.eq(Mux(standing == 0, size, voters)), standing.eq(standing + 1)]
                then("count")
            with m.State("count"), m.If(~waiting[0]):
                with m.If(label == candidate):
                    m.d.sync += [ours.votes.eq(ours.votes + 1), ours.total.eq(ours.total + score)]
                with m.If(rank + 1 == voters):
                    then("judge")
                with m.Else():
                    then("count", rank + 1)
            with m.State("judge"), m.If(~waiting[0]):
                with m.If(wins):
                    m.d.sync += [best.eq(ours), self.winner.eq(candidate), self.score.eq(its_score)]
                with m.If(standing == voters):
                    m.d.sync += self.done.eq(1)
                    m.next = "idle"
                with m.Else():
                    then("stand", standing)
        return m

    def _gallery(self, m: Module, adding: Value, appends: Value) -> tuple[Value, Value]:
        """The label of the match or of the new prototype, and how many of its class may vote."""
        most, known = self._neighbors, Counter(self._labels)
        sizes = [min(known[label], most) for label in range(max(known, default=0) + 1)]
        m.submodules.labels = labels = Memory(shape=LABEL_BITS, depth=self._room, init=self._labels)
        m.submodules.sizes = table = Memory(
            shape=range(most + 1), depth=1 << LABEL_BITS, init=sizes
        )
        name, rename, find, change = (
            port for memory in (labels, table) for port in (memory.read_port(), memory.write_port())
        )
        label = register(m, Mux(adding, self.new, register(m, name.data, "stored")), "label")
        size = register(m, find.data, "size")
        m.d.comb += [name.addr.eq(self._ranker.match.index), find.addr.eq(label)]
        m.d.comb += [rename.addr.eq(self.count), rename.data.eq(label), rename.en.eq(appends)]
        m.d.comb += [change.addr.eq(label), change.data.eq(size + 1)]
        m.d.comb += change.en.eq(appends & (size != most))
        return label, size
