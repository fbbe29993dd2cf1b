"""Records what backbones compute in timm, torchvision and transformers, as cases for boxwright-parity.

usage: torch_backbones.py FOLDER     (with PyTorch's Python)

Each subfolder is named after a backbone below. Published weights are read from Boxwright's cache; random ones
are saved in the subfolder.
"""

import sys
from functools import partial
from pathlib import Path

import timm
import torch
import torchvision
import transformers
from safetensors.torch import load_file, save_file
from timm.layers import pad_same
from timm.layers.pool2d_same import MaxPool2dSame

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
INCEPTION = (0.5,) * 3, (0.5,) * 3
# Even and odd sides are padded differently on the way down.
PIXELS = torch.rand(2, 96, 107, 3, generator=torch.Generator().manual_seed(1)) * 255


def resnet_layers(stages, depths=(3, 4, 6, 3)):
    return {f"conv{n + 2}_block{depth}_add_relu": stages.format(n, n + 1) for n, depth in enumerate(depths)}


def mobilenet_layers(block_5, block_12, top):
    return {"block_5_add": block_5, "block_12_add": block_12, "Conv_1_bn_relu": top}


def randomize(model):
    """Sizes that keep the image alive to the last layer."""
    for module in model.modules():
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(module.weight)
        elif isinstance(module, torch.nn.BatchNorm2d):
            module.weight.uniform_(0.5, 1.1)
            module.bias.normal_(0, 0.2)
            module.running_mean.normal_(0, 0.2)
            module.running_var.uniform_(0.5, 1.5)
    return model


def pad_as_detector(model):
    """The classifier pads some layers not at all. The detector keeps their outputs on its anchors' grid."""
    for parent in list(model.modules()):
        for name, module in parent.named_children():
            if isinstance(module, torch.nn.MaxPool2d):
                setattr(parent, name, MaxPool2dSame(3, 2))
            elif isinstance(module, torch.nn.Conv2d) and module.padding == (0, 0):
                module.register_forward_pre_hook(
                    lambda conv, x: pad_same(x[0], conv.kernel_size, conv.stride)
                )
    return model


def published(model, folder):
    model.load_state_dict(load_file(folder / "weights/model.safetensors"))
    return model


def saved(model, folder):
    (folder / "weights").mkdir()
    if isinstance(model, transformers.PreTrainedModel):
        randomize(model).save_pretrained(folder / "weights")
    else:
        save_file(randomize(model).state_dict(), folder / "weights/model.safetensors")
    return model


INCEPTION_LAYERS = {"features/0": "repeat_1", "conv_7b_bn_relu": "conv2d_7b"}
TIMM_MOBILENET_LAYERS = mobilenet_layers("blocks.2", "blocks.4", "bn2")

# How each is made from its folder, how it scales pixels, and its module for each of our layers.
BACKBONES = {
    "timm_resnet": (
        lambda folder: published(timm.create_model("resnet50"), folder),
        IMAGENET,
        resnet_layers("layer{1}"),
    ),
    "timm_resnet_stride_16": (
        lambda folder: published(timm.create_model("resnet50"), folder),
        IMAGENET,
        resnet_layers("layer{1}"),
    ),
    "timm_resnet_stride_8": (
        lambda folder: published(timm.create_model("resnet50", output_stride=8), folder),
        IMAGENET,
        {"features/0": "layer3"},
    ),
    "transformers_resnet": (
        lambda folder: transformers.ResNetForImageClassification.from_pretrained(folder / "weights"),
        IMAGENET,
        resnet_layers("resnet.encoder.stages.{0}"),
    ),
    "timm_mobilenet_v2": (
        lambda folder: published(timm.create_model("mobilenetv2_100"), folder),
        IMAGENET,
        TIMM_MOBILENET_LAYERS,
    ),
    "timm_inception_resnet": (
        lambda folder: pad_as_detector(published(timm.create_model("inception_resnet_v2"), folder)),
        INCEPTION,
        INCEPTION_LAYERS,
    ),
    "timm_efficientnet": (
        lambda folder: published(timm.create_model("tf_efficientnet_b0"), folder),
        IMAGENET,
        {
            "stack_2/block_1/add": "blocks.2",
            "stack_4/block_2/add": "blocks.4",
            "stack_6/block_0/project_bn": "blocks.6",
        },
    ),
    "random_timm_inception_resnet": (
        lambda folder: pad_as_detector(saved(timm.create_model("inception_resnet_v2"), folder)),
        INCEPTION,
        INCEPTION_LAYERS,
    ),
    "random_timm_mobilenet_v2_140": (
        lambda folder: saved(timm.create_model("mobilenetv2_140"), folder),
        IMAGENET,
        TIMM_MOBILENET_LAYERS,
    ),
    "random_timm_mobilenet_v2_050": (
        lambda folder: saved(timm.create_model("mobilenetv2_050"), folder),
        IMAGENET,
        TIMM_MOBILENET_LAYERS,
    ),
    "random_torchvision_resnet101": (
        lambda folder: saved(torchvision.models.resnet101(), folder),
        IMAGENET,
        resnet_layers("layer{1}", (3, 4, 23, 3)),
    ),
    "random_torchvision_mobilenet_v2": (
        lambda folder: saved(torchvision.models.mobilenet_v2(), folder),
        IMAGENET,
        mobilenet_layers("features.6", "features.13", "features.18"),
    ),
    "random_transformers_mobilenet_v2": (
        lambda folder: saved(
            transformers.MobileNetV2ForImageClassification(transformers.MobileNetV2Config()), folder
        ),
        INCEPTION,
        mobilenet_layers("mobilenet_v2.layer.4", "mobilenet_v2.layer.11", "mobilenet_v2.conv_1x1"),
    ),
    "random_transformers_mobilenet_v1_075": (
        lambda folder: saved(
            transformers.MobileNetV1Model(transformers.MobileNetV1Config(depth_multiplier=0.75)), folder
        ),
        INCEPTION,
        {"features/0": "layer.21", "features/1": "layer.25"},
    ),
}


def record(folder):
    make, scaling, layers = BACKBONES[folder.name]
    model = make(folder).eval()
    tensors = {"pixels": PIXELS}

    def keep(name, _module, _inputs, output):
        tensors[f"infer/{name}"] = output.permute(0, 2, 3, 1).clone(memory_format=torch.contiguous_format)

    for name, module in layers.items():
        model.get_submodule(module).register_forward_hook(partial(keep, name))
    mean, deviation = map(torch.tensor, scaling)
    model(((PIXELS / 255 - mean) / deviation).permute(0, 3, 1, 2))
    # The second stage of a Faster R-CNN is given the whole map in place of crops.
    if "inception" in folder.name:
        tensors["fed/crop_pool"] = tensors["infer/features/0"].clone()
    elif folder.name.endswith("stride_16"):
        tensors["fed/crop_pool"] = tensors["infer/conv4_block6_add_relu"].clone()
    save_file(tensors, folder / "expected.safetensors")


torch.set_grad_enabled(False)
for case in sorted(Path(sys.argv[1]).iterdir()):
    torch.manual_seed(1)
    record(case)
