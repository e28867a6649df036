"""The number by which a driver knows that a core holds its model."""

import hashlib
import json
from dataclasses import astuple
from typing import cast

from simkrt_model.kernels import FixedKernel
from simkrt_model.model import IntegerModel
from simkrt_model.tree import Leaf, Node, walk


def fingerprint(model: IntegerModel) -> int:
    """32 bits of a hash of all that decides a score. Bitstreams hold it, so it must not change."""

    def numbers(node: Node) -> object:
        if isinstance(node, Leaf):
            return node.label
        kernel = cast(FixedKernel, node.kernel)
        return node.feature, kernel.end, kernel.width, kernel.curved

    features = [(list(vars(each.descriptor).values()), each.rect) for each in model.features]
    trees = [[numbers(node) for node in walk(tree)] for tree in model.trees]
    content = model.preprocessing.shape, astuple(model.formats), model.label_shift, features, trees
    return int.from_bytes(hashlib.sha256(json.dumps(content).encode()).digest()[:4])
