"""The Python interface, in scikit-learn's conventions."""

from .metrics import LMLMLClassifier, LMLMLVerifier
from .trees import SimKRTClassifier, SimKRTVerifier

__all__ = ["LMLMLClassifier", "LMLMLVerifier", "SimKRTClassifier", "SimKRTVerifier"]
