"""The models of each suite, in the order of its table."""

from . import audio, pretrained, text, vision
from .benchmark import Factory

SUITES: dict[str, list[Factory]] = {
    "workloads": [
        audio.rnnt,
        text.small_gpt,
        audio.frame_classifier,
        audio.speech_to_text,
        audio.vocoder,
        vision.resnet50,
        vision.mobilenet_v2,
        text.minilm,
        text.long_attention,
        vision.resnet50_batch,
        text.minilm_batch,
    ],
    "gallery": [
        pretrained.whisper_tiny,
        pretrained.wav2vec2_base,
        pretrained.distilgpt2,
        pretrained.minilm_l6,
        pretrained.resnet18_trained,
        vision.mobilenet_v3_small,
        vision.shufflenet_v2,
        vision.swin_transformer,
        vision.lraspp_segmentation,
        vision.faster_rcnn,
        vision.mask_rcnn,
        vision.r3d_18_video,
        vision.raft_small_flow,
        vision.resnet18_int8,
        vision.mobilenet_v2_int8,
    ],
}
FACTORIES = {factory.__name__: factory for suite in SUITES.values() for factory in suite}
SUITE_OF = {factory.__name__: name for name, suite in SUITES.items() for factory in suite}


def select(words: list[str]) -> list[Factory]:
    """Each word names a suite or a model. With none, all models."""
    if unknown := [word for word in words if word not in SUITES and word not in FACTORIES]:
        known = ", ".join([*SUITES, *FACTORIES])
        raise LookupError(f"no suite or model is named {', '.join(unknown)}; there are {known}")
    return [f for name, f in FACTORIES.items() if not words or {name, SUITE_OF[name]} & {*words}]
