"""Weights under training."""

from typing import Any

import torch

from skal.policy.layers import Weights


class Optimiser:
    """Holds weights as tensors, and moves them by AdamW."""

    def __init__(self, weights: Weights, weight_decay: float, device: str = "cpu") -> None:
        self.weights: dict[str, Any] = {
            name: torch.tensor(array, device=device, requires_grad=True)
            for name, array in weights.items()
        }
        self._adam = torch.optim.AdamW(self.weights.values(), weight_decay=weight_decay, fused=True)

    def arrays(self) -> Weights:
        """Return a copy of the weights as NumPy arrays."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.weights.items()}

    def descend(self, loss: torch.Tensor, learning_rate: float) -> None:
        """Take one step."""
        self._adam.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0, error_if_nonfinite=True)
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs."""
        return {"weights": self.weights, "optimiser": self._adam.state_dict()}

    @torch.no_grad()
    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a `snapshot`."""
        for name, tensor in self.weights.items():
            tensor.copy_(snapshot["weights"][name])
        self._adam.load_state_dict(snapshot["optimiser"])


def check_device(device: str) -> None:
    """Insist on a device that this build of torch can compute on."""
    try:
        torch.zeros(1, device=device).cpu()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(f"device {device!r} cannot be used here: {error}") from error
