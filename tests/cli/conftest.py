"""The programs, peers and outside files that the end-to-end tests use. `./run test` names them."""

import os
from pathlib import Path

import pytest
from fake_storage import FakeMetadataServer, FakeStorage, offline_environment
from jobs import Job
from programs import Program

SHARED = Path(__file__).resolve().parents[3] / "shared"

# The peers must not look for a cloud machine's credentials.
os.environ.update(NO_GCE_CHECK="true", TF_USE_LEGACY_KERAS="1", TF_CPP_MIN_LOG_LEVEL="2")
# Only test_gpu.py is for a GPU.
os.environ["CUDA_VISIBLE_DEVICES"] = "-1"


def named_program(variable, hint):
    if not os.environ.get(variable):
        pytest.fail(f"{variable} is not set; use `{hint}`", pytrace=False)
    # Not resolved: a virtual environment's Python is a link.
    return Program(Path(os.environ[variable]).absolute())


@pytest.fixture(scope="session", autouse=True)
def offline(tmp_path_factory):
    """Any gs:// path leads to a server of ours that has no buckets, and nothing may ask for a token."""
    with FakeStorage() as storage, FakeMetadataServer() as metadata, pytest.MonkeyPatch.context() as patch:
        for name, value in offline_environment(storage, metadata, tmp_path_factory.mktemp("offline")).items():
            patch.setenv(name, value)
        patch.setenv("BOXWRIGHT_VERTEX_ENDPOINT", storage.endpoint)
        for name in (
            "GOOGLE_CLOUD_PROJECT",
            "CLOUDSDK_CORE_PROJECT",
            "CLOUDSDK_AI_REGION",
            "GOOGLE_APPLICATION_CREDENTIALS",
            "STORAGE_EMULATOR_HOST",
            "CLOUD_STORAGE_TESTBENCH_ENDPOINT",
        ):
            patch.delenv(name, raising=False)
        yield metadata
        assert not metadata.requests


@pytest.fixture
def storage(monkeypatch, offline):
    """A Cloud Storage of the test's own, with the empty bucket gs://bucket."""
    with FakeStorage("bucket") as storage:
        monkeypatch.setenv("CLOUD_STORAGE_EMULATOR_ENDPOINT", storage.endpoint)
        yield storage
    assert not offline.requests


@pytest.fixture(scope="session")
def boxwright():
    return named_program("BOXWRIGHT", "./run test")


@pytest.fixture
def job(boxwright, tmp_path):
    return Job(boxwright, tmp_path / "job").write()


@pytest.fixture(scope="session")
def trained(boxwright, tmp_path_factory):
    """A job whose model has learnt its photos. Tests share it, and must leave it as it is."""
    job = Job(boxwright, tmp_path_factory.mktemp("trained")).write()
    job.edit("num_steps: 3", "num_steps: 400")
    job.edit("batch_size: 4", "batch_size: 8")
    job.edit(
        "constant_learning_rate { learning_rate: 0.02 }",
        "cosine_decay_learning_rate { learning_rate_base: 0.02 total_steps: 400 warmup_steps: 10 }",
    )
    job.train()
    return job


@pytest.fixture(scope="session")
def parity(boxwright):
    return Program(boxwright.path.with_name("boxwright-parity"))


@pytest.fixture(scope="session")
def demo_data(boxwright):
    return Program(boxwright.path.with_name("boxwright-demo-data"))


@pytest.fixture(scope="session")
def tf_python():
    return named_program("BOXWRIGHT_TF_PYTHON", "./run test --full")


@pytest.fixture(scope="session")
def torch_python():
    return named_program("BOXWRIGHT_TORCH_PYTHON", "./run test --full")


@pytest.fixture(scope="session")
def runtimes_python():
    return named_program("BOXWRIGHT_RUNTIMES_PYTHON", "./run test")


@pytest.fixture(scope="session")
def vertex_python():
    return named_program("BOXWRIGHT_VERTEX_PYTHON", "./run test --full")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's files, which is no part of the repository."""
    if not SHARED.is_dir():
        (pytest.fail if "CI" in os.environ else pytest.skip)("needs ../shared")
    return SHARED
