"""Running the recogniser on a camera's frames, against the integer model."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from PIL import Image

from simkrt_model.dataset import Dataset
from simkrt_model.errors import check_range
from simkrt_model.evaluation import scorer, true_labels
from simkrt_model.knn import NOBODY, vote
from simkrt_model.methods import AnyModel

from .camera import TOP, Camera, emit_recogniser
from .engine.methods import pack
from .engine.sizing import EngineOptions
from .sim import camera_bench, verilator
from .sim.camera_bench import Event, Frame, Timing
from .simulation import Options
from .suitability import image_of

log = logging.getLogger(__name__)

MAX_FRAME_BYTES = 2 << 30
# Idle cycles after each line, and idle lines after each frame: about a VGA camera's.
LINE_BLANKING, BLANK_LINES = 16, 10


@dataclass(frozen=True)
class CameraReport:
    """A mismatch is a frame whose class or score differs from the model's, or that has no answer.

    ``latency_cycles`` is the most from a frame's last pixel to its class.
    """

    frames: int
    prototypes: int
    comparisons: int
    mismatches: int
    first_mismatch: str | None
    accuracy: float | None
    labels: list[str | None]
    cycles: int
    latency_cycles: int
    simulator: str = "verilator"
    arch: str = "engine"

    @property
    def passed(self) -> bool:
        return self.mismatches == 0

    @property
    def complaint(self) -> str:
        return f"mismatch on {self.first_mismatch}"


def simulate(
    model: AnyModel,
    images: tuple[Dataset, Dataset],
    camera: Camera,
    engine: EngineOptions,
    options: Options,
) -> CameraReport:
    """Show each query in the window of a frame. The gallery is built in."""
    (queries, gallery), (width, height) = images, camera.frame
    check_range("the bytes of all frames", len(queries) * width * height * 3, 0, MAX_FRAME_BYTES)
    verilator.version()  # fails at once if it is missing, before any Verilog is made
    verilog = emit_recogniser(model, gallery, camera, engine)
    log.info("Building the recogniser with Verilator")
    rng, channels = np.random.default_rng(options.seed), camera.channels_for(model)
    frames = [Frame(in_frame(image, camera, channels, rng)) for image in queries.images]
    # A camera that outruns the engine has frames dropped, so a small one is given more time.
    due, line = frame_cycles(model, len(gallery)), width + LINE_BLANKING
    blanking = max(BLANK_LINES * line, due - height * line // 2)
    timing = Timing(LINE_BLANKING, blanking, options.stall, options.seed)
    events, delays = camera_bench.run(camera_bench.build(verilog, TOP), frames, timing, 2 * due)

    wrong = [
        f"{name}: the recogniser gave {got or 'nothing'}, the integer model {want}"
        for name, got, want in zip_longest(
            queries.names, events, expected(model, gallery, camera, frames)
        )
        if got != want
    ]
    labels = np.array([e.label if e.known else NOBODY for e in events[: len(frames)]], int)
    truth = true_labels(queries, gallery)[: len(labels)]
    known = truth != NOBODY
    return CameraReport(
        frames=len(frames),
        prototypes=len(gallery),
        comparisons=len(frames) * len(gallery),
        mismatches=len(wrong),
        first_mismatch=wrong[0] if wrong else None,
        accuracy=float((labels == truth)[known].mean()) if known.any() else None,
        labels=[dict(enumerate(gallery.classes)).get(label) for label in labels.tolist()],
        cycles=len(frames) * (height * line + blanking),
        latency_cycles=max(delays, default=0),
    )


def frame_cycles(model: AnyModel, prototypes: int) -> int:
    """More than one lane takes for a frame, with its vote."""
    work = pack(model.quantise()).work
    each = max(work.measure, work.score) + 100
    return 2 * work.scan[1] + work.describe + (prototypes + 1) * each + 3000


def in_frame(
    image: np.ndarray, camera: Camera, channels: int, rng: np.random.Generator
) -> np.ndarray:
    """``image`` enlarged to fill the window, with noise all round it."""
    (left, top, width, height), size = camera.region, camera.frame
    picture = Image.fromarray(image.squeeze(2) if image.shape[2] == 1 else image)
    enlarged = picture.convert("L" if channels == 1 else "RGB").resize((width, height))
    frame = rng.integers(0, 256, (*size[::-1], channels), np.uint8)
    frame[top : top + height, left : left + width] = np.atleast_3d(np.asarray(enlarged))
    return frame


def expected(
    model: AnyModel, gallery: Dataset, camera: Camera, frames: Sequence[Frame]
) -> Iterator[Event]:
    """What software makes of each frame's window, as if it were a file."""
    integer, (left, top, width, height) = model.quantise(), camera.region
    least = integer.least_score(camera.threshold or 0)
    prototypes, labels = gallery.images, gallery.labels
    for pixels, label in frames:
        window = pixels[top : top + height, left : left + width]
        picture = Image.fromarray(window.squeeze(2) if window.shape[2] == 1 else window)
        image = image_of(model)(picture)[None]
        if label is not None:
            prototypes, labels = np.concatenate([prototypes, image]), np.append(labels, label)
            yield Event("enrolled")
            continue
        each = np.arange(len(labels))
        scores = scorer(integer, image, prototypes)(0 * each, each)
        votes = vote(scores[None], labels[None], camera.neighbors)
        score = int(votes.scores[0])
        yield Event("named", least is None or score >= least, int(votes.labels[0]), score)
