"""With no GPU at hand, imitate one: tensors given a device must not meet those that were not."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import blobs
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from skal import fit_policy, method_settings
from skal.training.optimiser import Optimiser


class SecondDevice(TorchFunctionMode):
    watching = True

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = function(*args, **(kwargs or {})), function.__name__
        given = [one for one in tree_leaves((args, kwargs)) if isinstance(one, torch.Tensor)]
        away = [hasattr(one, "away") for one in given if one.ndim or hasattr(one, "away")]
        if not self.watching:
            return result
        if name == "cpu":
            return result.clone()
        assert not (any(away) and name in ("numpy", "__array__")), "NumPy cannot read a GPU"
        assert all(away) or not any(away), f"{name} mixes devices"
        if any(away) or (kwargs or {}).get("device") is not None:
            for one in tree_leaves(result):
                if isinstance(one, torch.Tensor):
                    one.away = True
        return result


def test_the_imitation_catches_a_stray_tensor():
    with SecondDevice(), pytest.raises(AssertionError, match="mixes"):
        torch.ones(2, device="cpu") + torch.from_numpy(np.ones(2))


@pytest.mark.parametrize("method", ["default", "embeddings", "regression", "mlp-gal", "single-rl"])
def test_training_keeps_its_tensors_on_the_device(method, monkeypatch):
    mode, descend = SecondDevice(), Optimiser.descend

    def unwatched(self, loss, rate):  # autograd puts each gradient beside its weight
        assert loss.away
        mode.watching = False
        descend(self, loss, rate)
        mode.watching = True

    settings = replace(method_settings(method), tasks=2, rollouts=2, warm_tasks=2)
    options = {"budget": 3, "n_iter": 4, "n_warm_iter": 3, "settings": settings, "verbose": False}
    options |= {"device": "cpu:0"}  # plain "cpu" computes the features on NumPy
    plain = fit_policy([blobs(300, 3)], method=method, **options)
    monkeypatch.setattr(Optimiser, "descend", unwatched)
    with mode:
        policy = fit_policy([blobs(300, 3)], method=method, **options)
    np.testing.assert_equal(policy.weights, plain.weights)


@pytest.mark.parametrize("device", ["cuda:99", "gpu"])
def test_a_missing_device_is_named_at_once(device):
    with pytest.raises(ValueError, match=f"device '{device}' cannot be used"):
        fit_policy([blobs()], device=device)
