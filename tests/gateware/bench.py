"""Drives any component's streams, with random stalls on every port."""

import random

from amaranth.sim import Simulator


def exchange(dut, sources, sinks, stall=0.0, seed=0, limit=50_000):
    """Send (stream, tokens) ``sources``; return what (stream, count) ``sinks`` received."""
    chance = random.Random(seed).random
    received = [[] for _ in sinks]

    def source(port, tokens):
        async def run(ctx):
            for token in tokens:
                while chance() < stall:
                    await ctx.tick()
                ctx.set(port.payload, token)
                ctx.set(port.valid, 1)
                await ctx.tick().until(port.ready)
                ctx.set(port.valid, 0)

        return run

    def sink(port, count, tokens):
        async def run(ctx):
            waiting = None
            for _ in range(limit):
                if len(tokens) == count:
                    ctx.set(port.ready, 0)
                    return
                ready = chance() >= stall
                ctx.set(port.ready, ready)
                _, _, valid, payload = await ctx.tick().sample(port.valid, port.payload)
                assert waiting is None or (valid and payload == waiting), "a stalled output moved"
                waiting = payload if valid and not ready else None
                if valid and ready:
                    tokens.append(payload)
            raise AssertionError(f"hung after {len(tokens)} of {count} tokens")

        return run

    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    for port, tokens in sources:
        simulator.add_testbench(source(port, tokens), background=True)
    for (port, count), tokens in zip(sinks, received, strict=True):
        simulator.add_testbench(sink(port, count, tokens))
    simulator.run()
    return received
