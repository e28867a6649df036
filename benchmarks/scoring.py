"""From a task to an accuracy. Models and scores are kept, as sections share many."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from simkrt_model.dataset import Dataset
from simkrt_model.evaluation import Protocol, Scorer, evaluate_scorer, scorer
from simkrt_model.learning.settings import Settings
from simkrt_model.learning.training import Trainer
from simkrt_model.model import Model
from simkrt_model.threads import in_threads

from .data import preprocessing
from .tasks import SEEDS, Task, Tasks

THREE_NN = Protocol(prototypes=3, neighbors=3)
ALL_PROTOTYPES = Protocol(prototypes=None, neighbors=1)
ONE_PROTOTYPE = Protocol(prototypes=1, neighbors=1)
# Comparisons that a thread takes at a time: few enough to stay in cache.
CHUNK = 1 << 14

# Learns from a task with a seed, and scores its queries against its prototypes.
Method = Callable[[Task, int], Scorer]

_models: dict[tuple[tuple[str, ...], Settings], Model] = {}


def trained(images: Dataset, settings: Settings) -> Model:
    key = images.names, settings
    if key not in _models:
        _models[key] = Trainer(preprocessing(images), settings).on_classes(images)
    return _models[key]


@dataclass(frozen=True)
class SimKRT:
    settings: Settings = field(default_factory=Settings)
    integer: bool = True

    def __call__(self, task: Task, seed: int) -> Scorer:
        model = trained(task.train, replace(self.settings, seed=seed))
        form = model.quantise() if self.integer else model
        return scorer(form, task.queries.images, task.prototypes.images)


def accuracy(method: Method, task: Task, protocol: Protocol, seed: int) -> float:
    """In percent. The draws of prototypes follow from the seed, so all methods get the same."""
    drawn = replace(protocol, seed=seed)
    matrix = _matrix(method, task, seed)
    return 100 * evaluate_scorer(matrix, task.queries, task.gallery, drawn).accuracy


def accuracies(
    method: Method,
    tasks: Tasks,
    root: Path,
    protocol: Protocol = THREE_NN,
    seeds: tuple[int, ...] = SEEDS,
) -> np.ndarray:
    """Of shape (seeds, tasks)."""
    return np.array(
        [[accuracy(method, task, protocol, seed) for task in tasks(root, seed)] for seed in seeds]
    )


@cache
def _matrix(method: Method, task: Task, seed: int) -> Scorer:
    """Every query against every prototype, once, on all cores."""
    score = method(task, seed)
    shape = len(task.queries), len(task.prototypes)
    i, j = np.indices(shape).reshape(2, -1)
    chunks = [slice(start, start + CHUNK) for start in range(0, len(i), CHUNK)]
    scores = in_threads(lambda chunk: score(i[chunk], j[chunk]), chunks, "comparing")
    matrix = np.concatenate(list(scores)).reshape(shape)
    return lambda i, j: matrix[i, j]
