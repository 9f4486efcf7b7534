"""Draws programs that look like users' models: layers with saved weights, inside control flow.

They exercise what the exact programs seldom reach: layouts, fusion around products, folded and
packed weights, and what loops cache. Their numbers round, so no form here has a jump.
"""

import contextlib
import copy
import math
import re
from random import Random
from types import SimpleNamespace
from typing import Any

import torch

from differential.grammar import listed
from differential.language import COLUMNS, MISFITS, ROWS, NoFit, Writer, traced_if_possible
from differential.program import Program
from differential.samples import laid_out, normal

CHANNELS = [4, 8, 12, 16, 20, 32, 40, 72]
CALLS = 6

# `#` is the input, and `<...>` a new weight of these sizes. C is the input's size along dimension
# 1, L its last, and O any number of channels. The other holes are those of the grammar.
LAYERS = listed("""
    F.linear(#, <O,L>, <O>); F.linear(#, <L,L>); # @ <L,O>; # + F.linear(#, <L,L>, <L>)
    F.linear(F.gelu(F.linear(#, <O,L>, <O>)), <L,O>); F.linear(#, <2*O,L>).chunk(2, -1)[${0|1}]
    F.conv2d(#, <O,C,3,3>, <O>, ${1|1|2}, ${1|1|0}); F.conv2d(#, <O,C,1,1>, ${<O>|None}, ${1|1|2})
    F.conv2d(#, <C,1,3,3>, <C>, ${1|2}, 1, 1, [C]); # + F.conv2d(#, <C,C,3,3>, None, 1, 1)
    F.conv2d(#, <O,C//2,1,3>, None, 1, [0, 2], 2, 2); F.conv_transpose2d(#, <C,O,2,2>, <O>, 2)
    F.conv1d(#, <O,C,3>, <O>, ${1|2}, ${0|1}); F.conv1d(#, <C,1,5>, None, 1, 2, 1, [C])
    F.conv1d(#.transpose(1, 2), <O,L,3>, <O>, 1, 1).transpose(1, 2)
    F.conv_transpose1d(#, <C,O,4>, None, 2, 1); F.prelu(#, <C>); # * <L> + <L>; # * <C,1,1>
    F.batch_norm(#, <C>, <C>.abs() + 0.5, <C>, <C>); F.layer_norm(#, [[L]], <L>, <L>)
    F.batch_norm(F.conv2d(#, <O,C,3,3>, None, 1, 1), <O>, <O>.exp(), <O>, <O>).relu_()
    F.group_norm(#, 2, <C>, <C>, 0.1); F.normalize(#, 2.0, $d, 0.1); F.glu(#, $d)
    # * (#.pow(2).mean(-1, True) + 0.1).rsqrt(); #.var($d, False, True); #.logsumexp($d)
    #.${tanh|sigmoid|sin|erf}(); F.${gelu|silu|hardswish|softplus|elu|leaky_relu}(#)
    F.hardtanh(#, 0.0, 1.0, True); #.${softmax|log_softmax}($d); #.${mean|amax}($d, ${True|False})
    # * F.conv2d(#.mean([2, 3], True), <C,C,1,1>, <C>).sigmoid(); # - #.mean($d, True)
    F.max_pool2d(#, ${2|3}, ${1|2}, 1); F.avg_pool2d(#, 2, 2, 0, True); F.avg_pool1d(#, 3, 1, 1)
    F.adaptive_avg_pool2d(#, ${1|[2, 3]}); F.pixel_shuffle(#, 2); F.pad(#, [1, 2], 'replicate')
    F.interpolate(#, scale_factor=2.0, mode=${'nearest'|'linear'|'bilinear'})
    #.flatten(2); #.flatten(2).transpose(1, 2); #.permute(0, 2, 3, 1); #.permute(0, 3, 1, 2)
    #.transpose(1, 2); #.transpose(1, 2).flatten(2); #.unflatten(-1, [2, [L] // 2]).transpose(1, 2)
    #.unflatten(1, [2, [C] // 2]).transpose(1, 2).flatten(1, 2); #.flatten(0, 1)
    torch.cat([#, $T], ${1|1|-1}); torch.cat([#[..., [L] // 2:].neg(), #[..., :[L] // 2]], -1)
    (F.linear(#, <O,L>) @ F.linear($t, <O,L>).transpose(-1, -2)).softmax(-1) @ $1
    F.scaled_dot_product_attention(#, $t, $1, None, 0.0, ${True|False})
    F.scaled_dot_product_attention(F.linear(#, <L,L>), # @ <L,L>, #); F.embedding(idx, <O,L>)
    torch.gru_cell(#, # * 0.5, <3*L,L>, <3*L,L>, <3*L>, <3*L>); torch.fft.rfft(#).${real|imag}
    torch.lstm_cell(#, [#, #], <4*L,L>, <4*L,L>)[${0|1}]
    torch.gru(#, #[:1] * 0, [<3*L,L>, <3*L,L>], False, 1, 0.0, False, False, False)[${0|1}]
    torch.lstm(#, [#[:1], #[:1]], [<4*L,L>, <4*L,L>], False, 1, 0.0, False, False, False)[${0|2}]
""")

# What these do to `#` depends on its strides.
STRIDE_PROBES = listed("""
    #.contiguous().add_(1); #.reshape(-1).mul_(2); #.movedim(1, -1).contiguous().sub_(1)
    #.movedim(1, -1).reshape(-1).add_(1); #.flatten(2).neg_(); #.movedim(1, -1).view(-1).add_(2)
    #.contiguous(memory_format=torch.channels_last).add_(1); #.view(-1).add_(1)
""")


class NetworkWriter(Writer):
    largest = 40_000
    probes = 0.0  # The share of its tensors that are then written through one of STRIDE_PROBES.

    def weight(self, sizes: list[int]) -> str:
        saved = vars(self.values["self"])
        name = f"w{len(saved)}"
        saved[name] = normal(self.random, sizes, "f32") / math.sqrt(math.prod(sizes[1:]))
        if len(sizes) == 4 and self.random.random() < 0.2:
            saved[name] = saved[name].to(memory_format=torch.channels_last)
        return f"self.{name}"

    def layer(self, depth: int) -> str:
        form = self.random.choice(LAYERS)
        x = self.variable("T") if form.count("#") > 1 else self.expression("T", depth - 1)
        shape = [*eval(x, self.values).shape]
        if len(shape) < 2 or "_(" in x:
            raise NoFit
        sizes = {"C": shape[1], "L": shape[-1], "O": self.random.choice([shape[1], *CHANNELS])}
        # Any other size is one that the calls vary.
        if any(re.search(rf"\b{k}\b", form) and v not in CHANNELS for k, v in sizes.items()):
            raise NoFit
        form = re.sub(r"\[([CL])\]", lambda size: str(sizes[size[1]]), form)
        form = re.sub(r"<(.*?)>", lambda text: self.weight(eval(f"[{text[1]}]", {**sizes})), form)
        return self.checked("T", self.fill(form, depth).replace("#", x))

    def definition(self) -> str:
        text = super().definition()
        name = text.partition(" ")[0]
        if name.startswith("t") and self.random.random() < self.probes:
            with contextlib.suppress(*MISFITS):
                text += "\n" + self.run(self.random.choice(STRIDE_PROBES).replace("#", name))
                self.kinds[copied := self.new_name("T")] = "T"
                text += "\n" + self.run(f"{copied} = {name} * 1.5")
        return text

    def compound(self, kind: str, depth: int) -> str:
        if kind == "T" and self.random.random() < 0.75:
            return self.attempt(lambda: self.layer(depth), 12)
        return super().compound(kind, depth)


def draw_network(seed: int) -> Program:
    random = Random(seed)
    channels = random.choice(CHANNELS)
    layout = random.choice(["BCHW", "BCHW", "BCHW", "BHC", "BHC", "BCW", "HC"])
    first = {"B": 3, "C": channels, "H": ROWS, "W": COLUMNS}
    varied = [size for size in "BHW" if random.random() < 0.7]
    spelled = ",".join(size if size in varied else str(first[size]) for size in layout)
    types = {"x": f"f32[{spelled}]", "y": f"f32[{spelled}]", "idx": "i64[?]"}
    types |= {"count": "int", "flag": "bool"}

    def draw_call(is_first: bool) -> dict[str, Any]:
        others = {k: random.choice([0, 1, 1, 2] if k == "B" else [1, 2, 5, 8, 18]) for k in varied}
        sizes = [(first if is_first else first | others)[size] for size in layout]
        call: dict[str, Any] = {k: laid_out(random, normal(random, sizes, "f32")) for k in "xy"}
        call["idx"] = normal(random, [random.choice([1, 2, 3])], "i64").abs() % 2
        return call | {
            "count": 2 if is_first else random.randrange(4),
            "flag": random.random() < 0.5,
        }

    calls = [draw_call(number == 0) for number in range(CALLS)]
    cache = normal(random, [channels] + [1] * (len(layout) - 1 - layout.index("C")), "f32")
    saved = SimpleNamespace(cache=cache.clone())
    shares = {
        "core": 1,
        "views": 0.4,
        "reshapes": 0.4,
        "copies": 0.3,
        "writes": 0.3 * (seed % 4 != 3),
    }
    families = [name for name, share in shares.items() if random.random() < share]
    writer = NetworkWriter(random, families, {**copy.deepcopy(calls[0]), "self": saved})
    is_traced, writer.takes_gradients = seed % 8 == 2, seed % 8 in (1, 5)
    has_state = not is_traced and not writer.takes_gradients
    writer.probes = random.choice([0.0, 0.5]) * (seed % 4 != 3 and not writer.takes_gradients)
    writer.kinds = {"self.cache": "T"} if has_state and random.random() < 0.3 else {}
    writer.kinds |= {"count": "I", "flag": "B", "y": "T", "x": "T"}
    writer.fixed, writer.hazards, writer.statements_left = {"count"}, 0, random.randint(3, 7)
    body = writer.body()
    program = Program(f"network {seed}", body, types, calls, vars(saved) | {"cache": cache}, False)
    return traced_if_possible(program) if is_traced else program
