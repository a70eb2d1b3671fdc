"""A module on a GPU is explained there, and stays there."""

import numpy as np
import pytest
import torch

from tnshap_edu import tabular

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.float64, 1e-12), (torch.float32, 1e-5), (torch.float16, 1e-3), (torch.bfloat16, 5e-3)],
)
@pytest.mark.parametrize("x_on_gpu", [False, True])
def test_a_gpu_module_agrees_with_its_cpu_copy(dtype, tolerance, x_on_gpu):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(6, 16), torch.nn.Tanh(), torch.nn.Dropout(), torch.nn.Linear(16, 2)]
    module, x = torch.nn.Sequential(*layers).double(), np.linspace(-2, 2, 6)
    wanted = tabular.explain(module, x, 0, output=1)

    module.to("cuda", dtype)
    row = torch.tensor(x, device="cuda") if x_on_gpu else x
    assert tabular.explain(module, row, 0, output=1).scores == pytest.approx(
        wanted.scores, abs=tolerance
    )
    assert module.training and module[0].weight.is_cuda and module[0].weight.dtype == dtype


def test_a_cohort_of_gpu_rows():
    module = torch.nn.Linear(4, 1).cuda()
    rows = torch.randn(20, 4, generator=torch.Generator().manual_seed(0)).cuda()
    found = tabular.fit_cohort(module, rows, 0, budget=400).explain(rows, order=1)
    wanted = (rows * module.weight).detach().cpu()
    np.testing.assert_allclose([e.values for e in found], wanted, atol=0.02)
