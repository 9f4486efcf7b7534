"""torchvision's models, scripted, with seeded weights."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision import models
from torchvision.models import detection
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from .benchmark import Benchmark, scripted


def picture(*sizes: int) -> Tensor:
    """Smooth patches under some noise, between 0 and 1."""
    coarse = torch.rand(*sizes[:-2], 6, 6).flatten(0, -3)[None]
    smooth = nn.functional.interpolate(coarse, sizes[-2:], mode="bilinear").view(sizes)
    return 0.9 * smooth + 0.1 * torch.rand(sizes)


def settled(model: Any, *examples: Tensor) -> Any:
    """Gives the batch norms real statistics, so that activations neither vanish nor explode."""
    model.eval()
    for layer in model.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.train().momentum = 1.0
    model(*examples)
    return model.eval()


def on_images(model: Any, side: int, tolerance: float = 1e-4) -> Benchmark:
    calls = [(picture(1, 3, side, side),), (picture(2, 3, 97, 130),)]
    return scripted(model, ["f32[B,3,H,W]"], calls, tolerance)


def classifier(model: Any) -> Benchmark:
    return on_images(settled(model, picture(4, 3, 128, 128)), 224)


def on_batches(model: Any, batch: int) -> Benchmark:
    calls = [(picture(size, 3, 224, 224),) for size in (batch, 2)]
    return scripted(settled(model, picture(4, 3, 128, 128)), ["f32[B,3,224,224]"], calls)


def resnet50() -> Benchmark:
    """ResNet-50, 224×224"""
    return on_batches(models.resnet50(), 1)


def resnet50_batch() -> Benchmark:
    """ResNet-50, 8 images of 224×224"""
    return on_batches(models.resnet50(), 8)


def mobilenet_v2() -> Benchmark:
    """MobileNetV2, 224×224"""
    return on_batches(models.mobilenet_v2(), 1)


def mobilenet_v3_small() -> Benchmark:
    """MobileNetV3-Small, 224×224"""
    return classifier(models.mobilenet_v3_small())


def shufflenet_v2() -> Benchmark:
    """ShuffleNetV2, 224×224"""
    return classifier(models.shufflenet_v2_x1_0())


def swin_transformer() -> Benchmark:
    """Swin transformer of two stages, 224×224"""
    model = models.SwinTransformer([4, 4], 96, [2, 2], [3, 6], [7, 7], num_classes=100)
    return classifier(model)


def lraspp_segmentation() -> Benchmark:
    """LR-ASPP on MobileNetV3-Large, 320×320"""
    model = models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
    return on_images(settled(model, picture(4, 3, 128, 128)), 320)


def detector(family: Any, **options: Any) -> Benchmark:
    backbone = resnet_fpn_backbone(
        backbone_name="resnet18", weights=None, norm_layer=nn.BatchNorm2d
    )
    backbone = settled(backbone, picture(2, 3, 128, 128) * 4 - 2)
    model = family(backbone, num_classes=5, min_size=192, max_size=320, **options).eval()
    calls = [([picture(3, 180, 240)],), ([picture(3, 150, 101), picture(3, 90, 120)],)]
    for images in calls:
        assert all(len(found["boxes"]) > 1 for found in model(*images)), "nothing is detected"
    return scripted(model, ["List[f32[3,?,?]]"], calls, 1e-3)


FEW_REGIONS = {"rpn_post_nms_top_n_test": 50, "box_detections_per_img": 10}


def faster_rcnn() -> Benchmark:
    """Faster R-CNN on ResNet-18 with 50 proposals, 180×240"""
    return detector(detection.FasterRCNN, **FEW_REGIONS)


def mask_rcnn() -> Benchmark:
    """Mask R-CNN on ResNet-18 with 50 proposals, 180×240"""
    return detector(detection.MaskRCNN, **FEW_REGIONS)


def r3d_18_video() -> Benchmark:
    """3D ResNet-18, 8 frames of 112×112"""
    model = settled(models.video.r3d_18(), picture(2, 3, 8, 48, 48))
    calls = [(picture(1, 3, 8, 112, 112),), (picture(2, 3, 5, 33, 40),)]
    return scripted(model, ["f32[B,3,T,H,W]"], calls)


def raft_small_flow() -> Benchmark:
    """RAFT-Small, two frames of 128×160"""
    model = models.optical_flow.raft_small().eval()
    frames = [picture(1, 3, *sizes) * 2 - 1 for sizes in [(128, 160), (136, 128)]]
    calls = [(frame, frame.roll((2, -3), (2, 3))) for frame in frames]
    return scripted(model, ["f32[B,3,H,W]"] * 2, calls, 1e-3)


def quantised(model: Any) -> Benchmark:
    """Some of LibTorch's kernels saturate now and then, which moves the result by a few steps."""
    examples = picture(4, 3, 128, 128)
    settled(model, examples).fuse_model(is_qat=False)
    model.qconfig = torch.ao.quantization.get_default_qconfig("x86")
    torch.ao.quantization.prepare(model, inplace=True)(examples)
    return on_images(torch.ao.quantization.convert(model), 224, 5e-2)


def resnet18_int8() -> Benchmark:
    """ResNet-18 in int8, 224×224"""
    return quantised(models.quantization.resnet18())


def mobilenet_v2_int8() -> Benchmark:
    """MobileNetV2 in int8, 224×224"""
    return quantised(models.quantization.mobilenet_v2())
