import torch
from torch import Tensor, nn

from formulas import compare, sample, stepped
from harness import check, raises

PADDING = torch.tensor([[0, 0, 0, 1, 1], [0, 0, 0, 0, 1], [1, 1, 1, 1, 1]]).bool()


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)
        nn.init.normal_(self.attention.in_proj_bias)

    def forward(self, x: Tensor, padding: Tensor):
        memory = x[:, 1:] * 2
        return (
            self.attention(x, x, x, padding),
            self.attention(x, x, x, need_weights=False)[0],
            self.attention(x, memory, memory, padding[:, 1:], average_attn_weights=False),
        )


class Encoding(nn.Module):
    def __init__(self, **options):
        super().__init__()
        layer = nn.TransformerEncoderLayer(8, 2, 12, batch_first=True, **options)
        self.encoder = nn.TransformerEncoder(layer, 1, nn.LayerNorm(8))

    def forward(self, x: Tensor, padding: Tensor):
        return self.encoder(x, src_key_padding_mask=padding)


def test_multi_head_attention():
    check(Attending(), ["f32[B,T,8]", "bool[B,T]"], (stepped(3, 5, 8), PADDING))


def test_an_encoder_nests_sequences_whose_padding_is_at_the_end():
    x = sample(3, 5, 8)
    calls = [(x.masked_fill(PADDING[..., None], torch.nan), PADDING), (x, PADDING.flip(1))]
    check(
        Encoding(),
        ["f32[B,T,?]", "bool[B,T]"],
        *calls,
        raises(sample(3, 5, 9), PADDING),
        raises(sample(3, 5, 9), PADDING.flip(1)),
    )


def test_the_fused_layer_takes_any_number_in_a_mask_as_true():
    layer = nn.TransformerEncoderLayer(
        8, 2, 12, activation="gelu", batch_first=True, norm_first=True
    )
    check(layer, ["f32[B,T,8]", "f32[T,T]"], (stepped(2, 5, 8), sample(5, 5).triu(1)))


def test_the_kernels_of_attention():
    mask = sample(5, 7)
    mask[1] = -torch.inf
    compare(
        """torch._scaled_dot_product_flash_attention_for_cpu(q, k, -k, attn_mask=mask)
        torch._scaled_dot_product_attention_math(q, k, -k, mask > 0, enable_gqa=True)""",
        dict(q=sample(2, 4, 5, 3), k=sample(2, 2, 7, 3), mask=mask),
    )


def test_attention_tells_its_arguments_apart():
    layer = nn.MultiheadAttention(8, 2, batch_first=True)
    q, k, v = torch.randn(3, 2, 5, 8)
    check(layer, ["f32[B,T,8]", "f32[B,S,8]", "f32[B,S,8]"], (q, k, v), (q, k, k), (q, q, q))
