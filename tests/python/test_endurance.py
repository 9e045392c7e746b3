"""Long runs, and a GPU without free memory."""

import pytest
from frameworks import run_python


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.alone])]
)
def test_a_million_calls_leave_memory_flat(device):
    source = """
        import sys, torch, dlpack_ops as dlo
        x = torch.ones(4, 8, device=sys.argv[1])

        def memory_after(rounds):
            for _ in range(rounds):
                dlo.sum(x, 1), dlo.topk(x, 2), dlo.cdist(x, x), dlo.freq_encode(x, 1)
            host_pages = int(open("/proc/self/statm").read().split()[1])
            return host_pages, x.is_cuda and (torch.cuda.synchronize(), torch.cuda.mem_get_info())

        before, after = memory_after(5_000), memory_after(250_000)
        assert after[0] - before[0] < 256 and after[1] == before[1], (before, after)
    """
    run_python(source, device)


@pytest.mark.gpu
def test_running_out_of_gpu_memory_raises_and_the_next_call_works():
    source = """
        import cupy, pytest, torch, dlpack_ops as dlo
        for x in torch.ones(1 << 20, 1, device="cuda"), cupy.ones((1 << 20, 1), "float32"):
            with pytest.raises((RuntimeError, MemoryError), match="(?i)out of memory"):
                dlo.cdist(x, x)
            assert dlo.sum(x).item() == 1 << 20
    """
    run_python(source)
