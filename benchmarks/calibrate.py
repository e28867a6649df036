"""``python -m benchmarks.calibrate`` fits the area estimate to synthesis, and rewrites its file.

Run it after changing the gateware. Only designs whose Verilog has changed are synthesised again.
"""

import json
import sys

import click
import numpy as np
from scipy.optimize import lsq_linear

from simkrt_hw import area
from simkrt_hw.generator import emit_verilog
from simkrt_hw.parts import Part, network_parts
from simkrt_hw.platforms.devices import FAMILIES, Family
from simkrt_hw.resources import Resources
from simkrt_hw.synthesis import synthesise
from simkrt_model.errors import SimKRTError
from simkrt_model.files import check_writable, write_whole
from simkrt_model.progress import shown, track

from .specimens import SPECIMENS
from .tables import Table

FITTED = ("logic", "registers")
# The pull of each coefficient towards the common one: doubling it costs as much as this error.
PULL = 0.05
LEAST_SCALE = 0.2


@click.command()
def main() -> None:
    """Synthesise the specimens, fit a scale for each kind of part, and print what is left over."""
    shown.set(True)
    try:
        check_writable(area.COEFFICIENTS)
        _calibrate()
    except SimKRTError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(error.exit_status)


def _calibrate() -> None:
    models = [specimen.model() for specimen in SPECIMENS]
    integers = [model.quantise() for model in models]
    bills = [list(network_parts(integer, area.plan(integer))) for integer in integers]
    found: dict[Family, list[Resources]] = {family: [] for family in FAMILIES}
    for model in track(models, "synthesising"):
        verilog = emit_verilog(model)
        for family in FAMILIES:
            found[family].append(synthesise(verilog, family))
    scales = {
        family: {field: _fit(bills, found[family], family, field) for field in FITTED}
        for family in FAMILIES
    }
    write_whole(area.COEFFICIENTS, (json.dumps(scales, indent=2) + "\n").encode())

    fields = (*FITTED, "multipliers", "memory_blocks")
    for family in FAMILIES:
        table = Table(f"Specimens on {family}: estimated / synthesised", ["specimen", *fields])
        for specimen, model, real in zip(SPECIMENS, models, found[family], strict=True):
            guess = area.estimate_network(model, family)
            table.add(str(specimen), *(f"{getattr(guess, f)} / {getattr(real, f)}" for f in fields))
        click.echo(table)


def _fit(
    bills: list[list[Part]], found: list[Resources], family: Family, field: str
) -> dict[str, float]:
    """Least squares of the relative error."""
    kinds = sorted({part.kind for bill in bills for part in bill})
    counts = np.array(
        [[sum(getattr(p, field) for p in bill if p.kind == k) for k in kinds] for bill in bills]
    )
    real = np.array([getattr(resources, field) for resources in found])
    known = np.array([getattr(area.hard_cost(bill, family), field) for bill in bills])
    common = np.median((real - known) / counts.sum(axis=1))
    rows = np.vstack([counts / real[:, None], PULL / common * np.eye(len(kinds))])
    targets = np.r_[1 - known / real, np.full(len(kinds), PULL)]
    scales = lsq_linear(rows, targets, bounds=(LEAST_SCALE, np.inf)).x
    return dict(zip(kinds, scales.round(3).tolist(), strict=True))


if __name__ == "__main__":
    main()
