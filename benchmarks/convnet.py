"""The convolutional networks that a design is set beside, in an environment of their own."""

import subprocess
import sys
import venv
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from simkrt_model.errors import ToolError
from simkrt_model.evaluation import true_labels
from simkrt_model.files import cache_folder
from simkrt_model.images import Preprocessing
from simkrt_model.layouts import list_images

from . import data
from .tasks import SEEDS

REQUIREMENTS = ("torch==2.13.0", "numpy")
IMAGE = Preprocessing(32, 32, channels=3)
# The channels of the first layer.
WIDTHS = (4, 16)


def on_signs(root: Path, width: int) -> tuple[float, int]:
    """(the mean of the seeds' test accuracies in percent, the multiplies for an image)"""
    train, test = (list_images(root / x).load(IMAGE) for x in (data.SIGNS_TRAIN, data.SIGNS_TEST))
    with TemporaryDirectory() as folder:
        job, answer = Path(folder, "job.npz"), Path(folder, "answer.npz")
        np.savez(
            job,
            images=train.images,
            labels=train.labels,
            queries=test.images,
            width=width,
            seeds=SEEDS,
        )
        _run(_python(), "-I", Path(__file__).with_name("convnet_fit.py"), job, answer)
        with np.load(answer) as found:
            right = found["predicted"] == true_labels(test, train)
            return 100 * float(right.mean()), int(found["multiplies"])


@cache
def _python() -> Path:
    folder = cache_folder() / "torch"
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    _run(python, "-I", "-m", "pip", "install", "--quiet", *REQUIREMENTS)
    return python


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise ToolError(f"PyTorch's environment, {command[0]}: {cause}")
