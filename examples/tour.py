"""A tour of the Python package. Each `# %%` starts a cell, for editors that run notebooks."""

# %% A model with a loop, a growing list, state and an exception.
import pickle
import tempfile
from pathlib import Path
from typing import List

import numpy as np
import torch
from torch import Tensor, nn

import quench


class Generator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.cell, self.head = (
            nn.Embedding(50, 32),
            nn.GRUCell(32, 32),
            nn.Linear(32, 50),
        )
        self.register_buffer("memory", torch.zeros(1, 32))

    def forward(self, prompt: Tensor, limit: int = 8) -> List[int]:
        if len(prompt) == 0:
            raise ValueError("the prompt is empty")
        tokens: List[int] = prompt.tolist()
        for token in prompt:
            self.memory.copy_(self.cell(self.embed(token[None]), self.memory))
        while len(tokens) < limit:
            best = self.head(self.memory).argmax(1)
            self.memory.copy_(self.cell(self.embed(best), self.memory))
            tokens.append(int(best))
        return tokens


torch.manual_seed(0)
scripted = torch.jit.script(Generator().eval().requires_grad_(False))

# %% One compilation serves every length, and gives LibTorch's answers.
model = quench.compile(scripted, inputs=["i64[T]"])
print(model)
for prompt in (torch.tensor([3]), torch.tensor([1, 4, 1, 5])):
    tokens = model(prompt, limit=10)
    assert tokens == scripted(prompt, limit=10)
    print(tokens)

# %% An error carries the model's own message and line, and the model stays usable.
try:
    model(torch.zeros(0, dtype=torch.int64))
except quench.RunError as error:
    print(error)

# %% State carries over. An instance starts afresh, and a pickle goes on where the model is.
fresh, twin = model.instance(), pickle.loads(pickle.dumps(model))
assert twin(prompt) == model(prompt)
model.state.reset()
assert fresh(prompt) == model(prompt)

# %% The saved file needs neither torch nor the compiler, and takes NumPy arrays.
with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "generator.so"))
    print(quench.load(Path(folder, "generator.so"), threads=1)(np.array([3])))
