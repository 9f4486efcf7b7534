import torch
from torch import Tensor
from torch.autograd.profiler import record_function

from harness import check, raises


def test_marked_ranges_run_their_bodies():
    def program(x: Tensor, n: int):
        handle = torch.ops.profiler._record_function_enter("whole")
        with record_function("steps", str(n)):
            for i in range(n):
                with record_function("step") as step:
                    assert i < 3, "too many steps"
                    x = torch.jit.wait(torch.jit.fork(torch.sin, x)) + len(step.name)
        future = torch.jit.fork(torch.cos, x)
        future = torch.ops.profiler._call_end_callbacks_on_jit_fut(handle, future)
        return torch.jit.wait(future)

    x = torch.randn(3)
    check(program, None, (x, 0), (x, 3), raises(x, 4))
