import gc
import os

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.internal.conjecture import providers

from simkrt_hw.__main__ import GC_THRESHOLD
from simkrt_hw.demo.digits import write_digits
from simkrt_sim import verilator
from tests.support.helpers import LONG, simkrt

common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=20, derandomize=True, **common)
settings.register_profile("long", max_examples=400, derandomize=False, **common)
# The quick cases, with no time spent on making a failure smaller.
settings.register_profile(
    "mutation", settings.get_profile("quick"), phases=[Phase.explicit, Phase.generate]
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
if not LONG:
    # Hypothesis also draws the constants of whatever source is imported. The quick cases would then
    # change with each edit, and with the tests that ran before. It has no setting for this.
    providers._get_local_constants = lambda: providers._local_constants


def pytest_configure():
    gc.set_threshold(GC_THRESHOLD)
    # Workers inherit these. Each has a core, and a thread that spins would take another's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # By default cocotb rewrites the asserts of every library, in each simulation that it starts.
    os.environ.setdefault("COCOTB_REWRITE_ASSERTION_FILES", "*_cocotb.py")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def own_garbage():
    """Amaranth warns of an unused component when it is collected, so that must be in its test."""
    yield
    gc.collect(1)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One for all workers of a run, so that a bench is built once."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["SIMKRT_CACHE"] = os.environ.get("SIMKRT_TEST_CACHE", str(shared / "cache"))


@pytest.fixture(scope="session", autouse=True)
def quick_builds():
    """Most tests simulate little, so optimising a bench takes longer than it saves."""
    build = verilator.build
    with pytest.MonkeyPatch.context() as patch:
        last = ["-MAKEFLAGS", "OPT_FAST=-O0"]
        patch.setattr(verilator, "build", lambda sources, flags: build(sources, [*flags, *last]))
        yield build


@pytest.fixture
def optimised(quick_builds, monkeypatch):
    """For a test of millions of cycles."""
    monkeypatch.setattr(verilator, "build", quick_builds)


@pytest.fixture
def drawn_scores():
    """A drawn test appends each case's scores. A case with one score for all could hardly fail."""
    cases = []
    yield cases
    varied = sum(len(set(scores)) > 1 for scores in cases)
    assert varied > len(cases) / 2, f"the scores vary in only {varied} of {len(cases)} cases"


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    """(training folder, test folder)"""
    return write_digits(tmp_path_factory.mktemp("digits"))


@pytest.fixture(scope="session")
def model_file(digits, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "digits.json"
    simkrt("train", digits[0], "-o", path, "--max-splits", 6, "--trees", 3, "--size", "16x16")
    return path
