"""The C sources that go with a model."""

from simkrt_model.dataset import Dataset
from simkrt_model.model import Model

from .firmware_examples import example_files
from .gateware.registers import image_words
from .platforms import driver
from .platforms.software.sources import software_files
from .platforms.templating import render

# Keeps the driver's arithmetic on scores within 64 bits, whatever a model's labels.
MAX_FRACTION_BITS = 50


def firmware_files(model: Model, fingerprint: int, gallery: Dataset | None, capacity=None) -> dict[str, str]:
    """One folder: the driver, the software model, and a program that enrols ``gallery``."""
    integer = model.quantise()
    files = driver.driver_files() | {"simkrt_model.h": _model_header(model, fingerprint)}
    return files | software_files(integer) | example_files(integer, gallery)


def _model_header(model: Model, fingerprint: int) -> str:
    integer, threshold = model.quantise(), model.threshold or None
    return render(
        driver.__package__,
        "firmware/simkrt_model.h.jinja",
        fingerprint=fingerprint,
        image=model.preprocessing,
        words=image_words(model.preprocessing.shape),
        one=1 << min(max(integer.score_fraction_bits, 0), MAX_FRACTION_BITS),
        threshold=threshold,
        least_score=threshold and integer.least_score(threshold),
    )
