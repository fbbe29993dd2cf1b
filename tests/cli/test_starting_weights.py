"""Starting from a backbone's safetensors file, on disk and on a mock of the Hugging Face hub."""

import json
import os
import resource
import shutil
import signal
import ssl
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from programs import PATIENCE_SECONDS, Program, await_line, finish
from starting_weights import faster_rcnn, ssd, starting_from
from tf_files import differing

STEM = "model/_feature_extractor/classification_backbone/layer_with_weights-0/kernel"
ADDRESS = "hf://owner/name"
FILES = "/owner/name/resolve/main/"


def resnet_tensors(depths=(3, 4, 6, 3)):
    """A ResNet in timm's names and layout, an eighth as wide as usual."""
    rng = np.random.default_rng(1)
    tensors = {"fc.weight": np.zeros((10, 256))}

    def unit(conv, norm, inputs, outputs, side=1):
        tensors[f"{conv}.weight"] = rng.normal(0, 0.1, (outputs, inputs, side, side))
        for role in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
            tensors[f"{norm}.{role}"] = rng.uniform(0.5, 1, outputs)

    unit("conv1", "bn1", 3, inputs := 8, 7)
    for stage, depth in enumerate(depths):
        width = 8 << stage
        unit(f"layer{stage + 1}.0.downsample.0", f"layer{stage + 1}.0.downsample.1", inputs, 4 * width)
        for block in (f"layer{stage + 1}.{number}" for number in range(depth)):
            unit(f"{block}.conv1", f"{block}.bn1", inputs, width)
            unit(f"{block}.conv2", f"{block}.bn2", width, width, 3)
            unit(f"{block}.conv3", f"{block}.bn3", width, inputs := 4 * width)
    return {name: values.astype("<f4") for name, values in tensors.items()}


def to_safetensors(tensors):
    header, size = {}, 0
    for name, values in tensors.items():
        header[name] = {
            "dtype": "F32",
            "shape": values.shape,
            "data_offsets": [size, size := size + values.nbytes],
        }
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + b"".join(values.tobytes() for values in tensors.values())


TENSORS = resnet_tensors()
WEIGHTS = to_safetensors(TENSORS)


@pytest.fixture
def resnet(job):
    job.write(ssd("ssd_resnet50_v1_fpn_keras", 0.125).replace("160", "64"))
    job.edit("num_steps: 3", "num_steps: 1")
    (job.folder / "model.safetensors").write_bytes(WEIGHTS)
    return job


def assert_loaded(job, run="run"):
    assert np.array_equal(job.first_saved(run)[STEM], TENSORS["conv1.weight"].transpose(2, 3, 1, 0).ravel())


@pytest.mark.parametrize("path", ["model.safetensors", "."])
def test_a_file_loads_the_backbone_and_says_so(resnet, path):
    result = resnet.train(override=starting_from(path))
    assert_loaded(resnet)
    assert "the backbone (265 variables). Starting afresh: the neck" in result.stderr
    assert "the original cannot use the result" in result.finding("weights-not-portable")["message"]


def test_the_dialect_is_saved_with_the_run(resnet):
    override = starting_from("model.safetensors")
    whole = resnet.train("--num_train_steps", 2, run="whole", override=override)
    resnet.train(override=override)
    resnet.train("--num_train_steps", 2)
    assert not differing(resnet.saved(), resnet.saved("whole"))
    assert resnet.evaluate().json["metrics"] == pytest.approx(whole.json["metrics"])
    assert resnet.train(run="next", override=starting_from("run", "full")).finding("weights-not-portable")


def test_a_type_that_asks_for_more_than_the_file_holds_is_a_warning(resnet):
    result = resnet.train(override=starting_from("model.safetensors", "detection"))
    assert "backbone alone" in result.finding("checkpoint-type")["message"]
    assert_loaded(resnet)


@pytest.mark.parametrize(
    ("extractor", "multiplier", "code"),
    [
        ("ssd_mobilenet_v1", 1, "weights-portable"),
        ("ssd_mobilenet_v1", 0.5, "weights-not-portable"),
        ("ssd_resnet50_v1_fpn", 0.125, "weights-not-portable"),
    ],
)
def test_a_tf1_network_says_whether_the_original_can_use_it(job, extractor, multiplier, code):
    job.write(ssd(extractor, multiplier).replace("160", "64"))
    assert job.train("--num_train_steps", 1).finding(code)


@pytest.mark.parametrize(
    ("content", "code", "named"),
    [
        (
            lambda: to_safetensors(resnet_tensors((3, 4, 5, 3))),
            "checkpoint-mismatch",
            "has no layer3.5.conv1.weight",
        ),
        (lambda: to_safetensors(resnet_tensors((3, 4, 7, 3))), "checkpoint-mismatch", "has layer3.6."),
        (
            lambda: to_safetensors(TENSORS | {"bn1.bias": TENSORS["fc.weight"]}),
            "checkpoint-mismatch",
            "[256,10]",  # In our layout, as the shape beside it is.
        ),
        (lambda: to_safetensors({"vit.token": TENSORS["fc.weight"]}), "checkpoint-unsupported", "vit.token"),
        (lambda: WEIGHTS[:-4], "not-safetensors", "model.safetensors"),
    ],
    ids=["shallower", "deeper", "shape", "unknown", "cut_short"],
)
def test_weights_that_do_not_fit_are_an_error_that_names_the_place(resnet, content, code, named):
    (resnet.folder / "model.safetensors").write_bytes(content())
    result = resnet.train(override=starting_from("model.safetensors"), status=1)
    assert named in str(result.finding(code))
    assert not list(resnet.folder.glob("run/ckpt*"))


@pytest.mark.parametrize("name", ["model.tar.gz", "model.ckpt"])
def test_a_file_of_another_kind_is_refused(resnet, name):
    (resnet.folder / name).write_bytes(bytes(100))
    assert resnet.train(override=starting_from(name), status=1).finding("checkpoint-unsupported")


def test_a_resnets_pyramid_that_the_original_would_not_build_is_a_warning(resnet):
    assert resnet.train().finding("config-original-differs")


def test_a_stride_that_the_original_cannot_run_is_a_warning(job):
    job.write(faster_rcnn("faster_rcnn_resnet50_keras", 8))
    result = job.train("--num_train_steps", 1, "--eval_every_n", 0)
    assert "first_stage_features_stride" in result.finding("config-original-differs")["message"]


def test_a_deeper_detector_is_an_error_although_every_variable_fits(job):
    job.write(faster_rcnn("faster_rcnn_resnet101_keras"))
    job.train("--num_train_steps", 1, "--eval_every_n", 0, run="deeper")
    job.write(faster_rcnn("faster_rcnn_resnet50_keras"))
    result = job.train(override=starting_from("deeper", "detection"), status=1)
    shutil.rmtree(job.folder / "deeper")
    assert "which the model lacks" in result.finding("checkpoint-mismatch")["message"]


def test_another_neck_is_an_error_unless_the_backbone_alone_is_asked_for(job):
    job.write(ssd("ssd_mobilenet_v2_fpn_keras", 0.25))
    job.train("--num_train_steps", 1, run="pyramid")
    job.write(ssd("ssd_mobilenet_v2_keras", 0.25))
    result = job.train(override=starting_from("pyramid", "detection"), status=1)
    assert "another detector" in result.finding("checkpoint-mismatch")["message"]
    job.train("--num_train_steps", 1, override=starting_from("pyramid"))
    assert np.array_equal(job.first_saved()[STEM], job.saved("pyramid")[STEM])


def test_another_backbones_weights_are_an_error(resnet):
    resnet.write(ssd("ssd_mobilenet_v2_keras"))
    result = resnet.train(override=starting_from("model.safetensors"), status=1)
    assert "ResNet" in result.finding("checkpoint-mismatch")["message"]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("config.json", {"architecture": "resnetblur50"}),
        ("config.json", {"pretrained_cfg": {"mean": [0.5, 0.5, 0.5]}}),
        ("config.json", {"downsample_in_bottleneck": True}),
        ("preprocessor_config.json", {"image_std": [1, 1, 1]}),
    ],
)
def test_a_variant_with_the_same_tensors_is_refused(resnet, name, settings):
    (resnet.folder / name).write_text(json.dumps(settings))
    finding = resnet.train(override=starting_from("model.safetensors"), status=1).finding(
        "checkpoint-unsupported"
    )
    assert finding["where"].endswith(name)
    assert finding["message"].startswith(*settings)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.tokens.append(self.headers["Authorization"])
        answer = self.server.answers.get(self.path, 404)
        if isinstance(answer, list):
            answer = answer.pop(0)
        if isinstance(answer, bytes):
            self.reply(200, {"Content-Length": len(answer)}, answer)
        elif isinstance(answer, int):
            self.reply(answer, {"Content-Length": 4}, b"page")
        else:
            answer(self)

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def cut_short(handler):
    handler.reply(200, {"Content-Length": len(WEIGHTS)}, WEIGHTS[: len(WEIGHTS) // 2])


@contextmanager
def serve(answers, tls=None):
    """`answers` has, for each path, bytes, a status, a function, or a list of these to give in turn."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.tokens = answers, []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


class Hub:
    """A mock of the hub, and a user of it who has an empty cache."""

    def __init__(self, server, job):
        self.server, self.job = server, job
        self.cache = job.folder / "cache"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HF_ENDPOINT": server.url,
            "XDG_CACHE_HOME": str(self.cache),
        }

    def answer(self, weights):
        self.server.answers[FILES + "model.safetensors"] = weights

    def train(self, address=ADDRESS, **options):
        return self.job.train(override=starting_from(address), env=self.environment, **options)

    def start(self, run):
        return self.job.start("train", run=run, override=starting_from(ADDRESS), env=self.environment)

    def cached(self):
        return {path.name for path in self.cache.rglob("*") if path.is_file()} - {".boxwright-lock"}


@pytest.fixture
def hub(resnet):
    with serve({FILES + "model.safetensors": WEIGHTS}) as server:
        yield Hub(server, resnet)


def test_it_downloads_once(hub):
    hub.server.answers[FILES + "config.json"] = b'{"architecture": "resnet50"}'
    assert "Downloading" in hub.train().stderr
    assert hub.cached() == {"config.json", "model.safetensors"}
    assert set(hub.server.tokens) == {None}
    hub.server.tokens.clear()
    assert "Downloading" not in hub.train(run="second").stderr
    hub.environment["HF_HUB_OFFLINE"] = "1"
    hub.train(run="offline")
    assert not hub.server.tokens
    assert_loaded(hub.job, "offline")


def test_a_revision_has_its_own_place(hub):
    hub.server.answers = {"/owner/name/resolve/v2/model.safetensors": WEIGHTS}
    hub.train(f"{ADDRESS}@v2")
    assert hub.train(run="main", status=1).finding("hub-not-found")


def test_offline_it_asks_nobody(hub):
    hub.environment["HF_HUB_OFFLINE"] = "True"
    assert hub.train(status=1).finding("hub-offline")
    assert not hub.server.tokens


@pytest.mark.parametrize("address", ["hf://name", "hf://owner/name/file", "hf://../name", "hf://owner/na me"])
def test_a_malformed_address_is_refused(hub, address):
    assert hub.train(address, status=1).finding("hub-address")
    assert not hub.server.tokens


def test_the_token_goes_to_the_hub_and_not_where_it_redirects(hub):
    hub.environment["HF_TOKEN"] = "made-up\r\n"
    with serve({"/blob": WEIGHTS}) as store:
        hub.answer(lambda handler: handler.reply(302, {"Location": f"{store.url}/blob", "Content-Length": 0}))
        result = hub.train()
    assert set(hub.server.tokens) == {"Bearer made-up"}
    assert store.tokens == [None]
    assert "made-up" not in result.stderr + result.stdout
    assert_loaded(hub.job)


def test_it_goes_through_the_proxy(hub):
    with serve({f"{hub.server.url}{FILES}model.safetensors": WEIGHTS}) as proxy:
        hub.environment["http_proxy"] = proxy.url
        hub.train()
    assert not hub.server.tokens
    assert_loaded(hub.job)


def test_a_private_certificate_is_trusted_once_it_is_named(hub, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
    Program(Path("openssl"))(*request.split(), "-keyout", key, "-out", certificate)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serve(hub.server.answers, tls) as mirror:
        hub.environment["HF_ENDPOINT"] = mirror.url
        assert "SSL_CERT_FILE" in hub.train(status=1).finding("download-failed")["fix"]
        hub.environment["SSL_CERT_FILE"] = str(certificate)
        hub.train()
    assert_loaded(hub.job)


def test_a_passing_fault_is_retried(hub):
    hub.answer([503, cut_short, WEIGHTS])
    hub.train()
    assert_loaded(hub.job)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (401, "hub-denied"),
        (404, "hub-not-found"),
        (500, "download-failed"),
        (cut_short, "download-failed"),
        (b"<html>Sign in to this network</html>", "download-failed"),
    ],
)
def test_a_failed_download_leaves_nothing(hub, answer, code):
    hub.answer(answer)
    assert hub.train(status=1).finding(code)
    assert not hub.cached()


def test_a_full_disk_leaves_nothing(hub):
    limit = (len(WEIGHTS) // 2,) * 2
    assert hub.train(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)).finding(
        "disk-full"
    )
    assert not hub.cached()


@pytest.fixture
def stalled(hub):
    """A run whose download has stopped halfway. The next download is whole."""
    begun, ended = threading.Event(), threading.Event()

    def stall(handler):
        cut_short(handler)
        begun.set()
        ended.wait()

    hub.answer([stall, WEIGHTS])
    with hub.start("stalled") as process:
        assert begun.wait(PATIENCE_SECONDS)
        yield process
    ended.set()


def test_a_signal_ends_a_download_and_a_wait_for_one(hub, stalled):
    with hub.start("waiting") as waiting:
        await_line(waiting, "Downloading")
        for process in (waiting, stalled):
            process.terminate()
            assert finish(process).status == 128 + signal.SIGTERM
    assert not hub.cached()


def test_a_run_that_waits_for_a_killed_download_takes_over(hub, stalled):
    with hub.start("waiting") as waiting:
        await_line(waiting, "Downloading")
        stalled.kill()
        assert finish(waiting).status == 0
    assert hub.cached() == {"model.safetensors"}
    assert_loaded(hub.job, "waiting")
