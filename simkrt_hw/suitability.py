"""Which models hardware takes."""

from simkrt_model.comparator import Comparator
from simkrt_model.errors import InputError
from simkrt_model.methods import AnyModel
from simkrt_model.model import Model
from simkrt_model.preprocessing import Preprocessing
from simkrt_model.tree import splits


def image_of(model: Comparator) -> Preprocessing:
    """The model's input, which must be an image."""
    if not isinstance(model.preprocessing, Preprocessing):
        raise InputError("an LMLML model of vectors, but hardware takes images; use it in software")
    return model.preprocessing


def for_network(model: AnyModel) -> Model:
    if not isinstance(model, Model):
        raise InputError("an LMLML model runs on an engine only; leave out --arch network")
    return model


def network_size(model: Model) -> int:
    return max(len(splits(*model.trees)), len(model.trees))
