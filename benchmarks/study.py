"""The paper's study of every kernel with every ensemble, on the signs."""

from collections.abc import Iterator
from pathlib import Path

from simkrt_model.kernels import KERNELS
from simkrt_model.learning.settings import ENSEMBLES

from . import data, tasks
from .paper import preset
from .scoring import accuracies
from .tables import Table

NEEDS = {data.SIGNS_TRAIN, data.SIGNS_TEST}
ROUNDS = (1, 5, 10)


def run(root: Path) -> Iterator[Table]:
    table = Table(
        "Kernels and ensembles: the paper's preset, signs, 3-NN (%)",
        ["ensemble", "kernel", *(f"5x{rounds}" for rounds in ROUNDS)],
    )
    for ensemble in ENSEMBLES:
        for kernel in KERNELS:
            methods = (preset(rounds, ensemble=ensemble, kernel=kernel) for rounds in ROUNDS)
            found = (accuracies(each, tasks.signs, root, seeds=tasks.SEEDS[:1]) for each in methods)
            table.add(ensemble, kernel, *(each.mean() for each in found))
    yield table
