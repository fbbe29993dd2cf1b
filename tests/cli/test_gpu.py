"""The commands on the GPU's executor: on LibTorch's CPU kernels, or a GPU with BOXWRIGHT_TEST_DEVICE=cuda."""

import os

import pytest
from jobs import FASTER_RCNN, SSD, optimizer
from photos import draw_examples
from tf_files import differing

DEVICE = os.environ.get("BOXWRIGHT_TEST_DEVICE", "torch-cpu")
GPU = f"--device={DEVICE}"
CPU = "--device=cpu"
FLAGS = ("--eval_every_n=0", "--seed=5")
LARGER = """train_config { batch_size: 16 }
  model { ssd { image_resizer { fixed_shape_resizer { height: 256 width: 256 } } } }"""


@pytest.fixture(autouse=True)
def gpus_are_visible(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_every_recorded_case_agrees(parity, shared):
    count = len(list(shared.glob("parity/*/expected.safetensors")))
    result = parity(shared / "parity", GPU)
    assert f"{count} of {count} cases agree" in result.stdout
    assert "as GPU 0" in result.stderr


@pytest.mark.parametrize("model", [SSD, FASTER_RCNN], ids=["ssd", "faster_rcnn"])
def test_a_run_starts_as_on_the_cpu_and_resumes_exactly(job, model):
    job.write(model)
    override = optimizer(rate=1e-5) + "train_config { batch_size: 2 }"
    first = job.train(*FLAGS, GPU, "--num_train_steps=1", override=override).json
    plain = job.train(*FLAGS, CPU, "--num_train_steps=1", run="cpu", override=override).json
    assert first["device"] != plain["device"] == "cpu"
    assert first["total_loss"] == pytest.approx(plain["total_loss"], rel=2e-3)
    assert not job.train(*FLAGS, GPU, override=override).findings("resume-differs")
    # Scoring drops the photos that were read ahead.
    unbroken = job.train("--seed=5", "--eval_every_n=1", GPU, run="unbroken", override=override)
    assert unbroken.json["metrics"]
    assert not differing(job.saved(), job.saved("unbroken"))


def test_a_run_moves_between_devices_with_a_warning(job):
    name = job.train(*FLAGS, GPU).json["device"]
    moved = job.train(*FLAGS, CPU, "--num_train_steps=4")
    assert f"device {name} is now cpu" in moved.finding("resume-differs")["message"]


@pytest.mark.parametrize("precision", ["f32", "bf16"])
def test_the_loss_falls(job, precision):
    first = job.train(*FLAGS, GPU, "--precision", precision, "--num_train_steps=1").json
    last = job.train(*FLAGS, GPU, "--num_train_steps=100").json
    assert last["precision"] == precision
    assert last["total_loss"] < first["total_loss"] / 2


def test_eval_and_detect_give_what_the_cpu_gives(trained, tmp_path):
    source = ("--checkpoint_dir", trained.folder / "run")
    ours, plain = (trained.evaluate(*source, flag, run=tmp_path / flag).json for flag in (GPU, CPU))
    assert ours["metrics"] == pytest.approx(plain["metrics"], abs=1e-3)
    photo = tmp_path / "photo.jpg"
    photo.write_bytes(draw_examples(1)[0]["image/encoded"][0])
    ours, plain = (trained.detect(photo, flag).json["images"][0]["detections"][0] for flag in (GPU, CPU))
    assert ours["class"] == plain["class"]
    assert [ours["score"], *ours["box"]] == pytest.approx([plain["score"], *plain["box"]], abs=1e-4)


def test_a_batch_is_split_to_fit_the_gpu_as_plan_says(job):
    whole = job.train(*FLAGS, GPU, "--num_train_steps=1", run="whole", override=LARGER).json
    assert whole["micro_batch"] == 16
    limit = whole["forecast_gpu_memory_mib"] - whole["peak_gpu_arrays_mib"] // 3
    flags = (*FLAGS, GPU, f"--gpu_memory={limit}M", "--num_train_steps=2")
    planned = job.command("plan", *flags, override=LARGER).json
    split = job.train(*flags, override=LARGER).json
    assert split["micro_batch"] == planned["micro_batch"] == 8
    assert split["peak_gpu_arrays_mib"] <= planned["gpu_memory_mib"] <= limit


def test_too_little_memory_says_whose_it_is(job):
    of_gpu = job.train(GPU, "--gpu_memory=8M", status=1, override=LARGER).finding("out-of-gpu-memory")
    assert "of the GPU's memory" in of_gpu["message"]
    assert job.train(GPU, "--memory=50M", status=1, override=LARGER).finding("out-of-memory")


def test_hiding_the_gpus_forces_the_cpu(job):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}
    result = job.train(*FLAGS, "--gpu_memory=1G", env=hidden)
    assert result.json["device"] == "cpu"
    assert result.finding("flag-no-effect")["where"] == "--gpu_memory"
    assert job.train("--device=cuda", status=1, env=hidden).finding("gpu-unusable")


def test_cuda_is_refused_where_there_is_no_such_gpu(job):
    result = job.train("--device=cuda", status=1, env=os.environ | {"CUDA_VISIBLE_DEVICES": "99"})
    assert "CUDA" in result.finding("gpu-unusable")["message"]
    assert not (job.folder / "run").exists()


@pytest.mark.parametrize("flag", ["--profile", "--instruction_set=baseline"])
def test_flags_for_the_cpu_do_not_go_with_a_gpu(job, flag):
    assert job.train("--device=cuda", flag, status=2).finding("usage")["where"] == flag.partition("=")[0]


def test_a_plugin_that_cannot_be_used_is_named_and_the_cpu_needs_none(job):
    (job.folder / "cut.so").write_bytes(b"")
    for path, code in [
        (job.folder / "absent.so", "plugin-missing"),
        (job.folder / "cut.so", "plugin-broken"),
        (job.boxwright.path.parents[1] / "tests/libstale_plugin.so", "plugin-stale"),
    ]:
        environment = os.environ | {"BOXWRIGHT_TORCH_PLUGIN": str(path)}
        finding = job.train(GPU, status=1, env=environment).finding(code)
        assert str(path) in finding["message"]
        assert "./run build --all" in finding["fix"]
    job.train(*FLAGS, CPU, env=environment)


def test_two_workers_share_the_gpus(job):
    result = job.train(*FLAGS, GPU, "--num_workers=2")
    assert (result.json["workers"], result.json["step"], result.json["micro_batch"]) == (2, 3, 2)
    assert result.json["peak_gpu_arrays_mib"] > 0
