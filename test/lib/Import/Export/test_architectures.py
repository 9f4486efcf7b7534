"""Other people's architectures, small and untrained, exported with dynamic sizes.

QUENCH_ARCHITECTURES=all runs all of them, also in core ATen. Those of timm need that package.
"""

import os

import pytest
import torch
from torch.export import Dim, export

import quench

TEXT = dict(vocab_size=99, hidden_size=32, num_hidden_layers=2, num_attention_heads=4)
TEXT |= dict(intermediate_size=48, pad_token_id=0)
GROUPED = TEXT | dict(num_key_value_heads=2, head_dim=8)
SEQ2SEQ = dict(vocab_size=99, d_model=32, encoder_layers=1, decoder_layers=1, pad_token_id=0)
SEQ2SEQ |= dict(encoder_attention_heads=4, decoder_attention_heads=4)
SEQ2SEQ |= dict(encoder_ffn_dim=48, decoder_ffn_dim=48)
VISION = dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=4, intermediate_size=48)
VISION |= dict(image_size=32, patch_size=8)
OPEN = Dim.AUTO


def tokens(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, -2:] = 0
    return dict(input_ids=torch.randint(1, 99, (batch, length)), attention_mask=mask)


def two_texts(batch, length):
    return tokens(batch, length) | dict(decoder_input_ids=torch.randint(99, (batch, length - 3)))


def images(batch, _):
    return dict(pixel_values=torch.randn(batch, 3, 32, 32))


def sound(batch, length):
    return dict(input_values=torch.randn(batch, 300 * length))


def speech(batch, length):
    ids = torch.randint(99, (batch, length))
    return dict(input_features=torch.randn(batch, 8, 40), decoder_input_ids=ids)


TRANSFORMERS = {
    "llama": (tokens, GROUPED),
    "t5": (two_texts, dict(vocab_size=99, d_model=32, d_kv=8, d_ff=48, num_layers=1, num_heads=4)),
    "albert": (tokens, TEXT | dict(embedding_size=16)),
    "bart": (two_texts, SEQ2SEQ),
    "bert": (tokens, TEXT),
    "bloom": (tokens, dict(vocab_size=99, hidden_size=32, n_layer=2, n_head=4)),
    "clip_vision_model": (images, VISION),
    "convnext": (images, dict(hidden_sizes=[8, 16], depths=[1, 1], num_stages=2)),
    "deberta-v2": (tokens, TEXT | dict(relative_attention=True, pos_att_type=["c2p", "p2c"])),
    "dinov2": (images, VISION),
    "distilbert": (tokens, dict(vocab_size=99, dim=32, n_layers=2, n_heads=4, hidden_dim=48)),
    "falcon": (tokens, TEXT),
    "gemma2": (tokens, GROUPED | dict(sliding_window=5)),
    "gpt2": (tokens, dict(vocab_size=99, n_embd=32, n_head=4, attn_implementation="eager")),
    "gpt_neox": (tokens, TEXT),
    "mixtral": (tokens, GROUPED | dict(num_local_experts=4)),
    "modernbert": (tokens, TEXT | dict(local_attention=8)),
    "mpnet": (tokens, TEXT),
    "phi3": (tokens, GROUPED),
    "qwen3": (tokens, GROUPED),
    "roberta": (tokens, TEXT),
    "swin": (
        images,
        dict(image_size=32, embed_dim=8, depths=[2, 1], num_heads=[2, 2], window_size=4),
    ),
    "vit": (images, VISION),
    "wav2vec2": (sound, TEXT | dict(conv_dim=[8] * 7, num_conv_pos_embeddings=16)),
    "whisper": (speech, SEQ2SEQ | dict(num_mel_bins=8, max_source_positions=20)),
}
# With whether the size of the image is free too.
TIMM = {
    "convnextv2_atto": True,
    "edgenext_xx_small": False,
    "efficientnet_b0": True,
    "eva02_tiny_patch14_224": False,
    "ghostnet_050": True,
    "levit_128s": False,
    "maxvit_pico_rw_256": False,
    "mobilenetv4_conv_small": True,
    "mobilevit_xxs": False,
    "nf_regnet_b0": True,
    "resnest14d": True,
    "swin_tiny_patch4_window7_224": False,
    "tf_mobilenetv3_small_075": False,
    "vit_tiny_patch16_224": False,
}
RUNS_ALL = os.environ.get("QUENCH_ARCHITECTURES") == "all"
forms = pytest.mark.parametrize("form", ["whole", "core"] if RUNS_ALL else ["whole"])


def compare(model, calls, shapes, form):
    program = export(model.eval(), (), calls[0], dynamic_shapes=shapes)
    compiled = quench.compile(program.run_decompositions() if form == "core" else program)
    for call in calls:
        with torch.no_grad():
            want, got = model(**call), compiled(**call)
        if isinstance(want, dict):
            assert list(got) == list(want)
        for key in want if isinstance(want, dict) else [...]:
            scale = float(want[key].abs().max())
            assert scale > 0
            torch.testing.assert_close(got[key], want[key], rtol=1e-4, atol=1e-4 * scale)


@forms
@pytest.mark.parametrize("name", list(TRANSFORMERS)[: None if RUNS_ALL else 2])
def test_transformers(name, form):
    from transformers import AutoConfig, AutoModel

    make, sizes = TRANSFORMERS[name]
    model = AutoModel.from_config(AutoConfig.for_model(name, **sizes, use_cache=False))
    calls = [make(2, 9), make(3, 21)]
    shapes = {
        key: {dim: OPEN for dim, size in enumerate(x.shape) if size != calls[1][key].size(dim)}
        for key, x in calls[0].items()
    }
    compare(model, calls, shapes, form)


@forms
@pytest.mark.parametrize("name", TIMM if RUNS_ALL else [])
def test_timm(name, form):
    model = pytest.importorskip("timm").create_model(name)
    size = model.default_cfg["input_size"]
    with torch.no_grad():  # Untrained norms would let the activations vanish.
        for module in model.modules():
            module.momentum = 1.0
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
        model(torch.randn(4, *size))
    other = (3, size[1] - 32, size[2] + 32) if TIMM[name] else size
    calls = [dict(x=torch.randn(2, *size)), dict(x=torch.randn(3, *other))]
    compare(model, calls, dict(x=dict.fromkeys([0, 2, 3] if TIMM[name] else [0], OPEN)), form)
