"""Adam for an output head, of which each step touches a few rows."""

import torch
from torch import Tensor
from torch.optim.adam import adam


class RowAdam:
    """torch's SparseAdam does this job too, but at several times the cost, and not on MPS."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight.detach().to(torch.float32, copy=True)
        self._means = torch.zeros_like(self.weight)
        self._squares = torch.zeros_like(self.weight)
        self._steps = torch.zeros((), device=weight.device)
        self._lent: list[tuple[Tensor, Tensor]] = []

    def rows(self, indices: Tensor) -> Tensor:
        """A copy of some rows, whose gradient the next step will apply."""
        rows = self.weight.index_select(0, indices).requires_grad_()
        self._lent.append((indices, rows))
        return rows

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        touched, position = torch.cat([each for each, _ in self._lent]).unique(return_inverse=True)
        gradient = self.weight.new_zeros(len(touched), self.weight.shape[1])
        sizes = [len(indices) for indices, _ in self._lent]
        for where, (_, rows) in zip(position.split(sizes), self._lent, strict=True):
            assert rows.grad is not None
            gradient.index_add_(0, where, rows.grad)
        self._lent.clear()

        state = (self.weight, self._means, self._squares)
        weight, means, squares = (each.index_select(0, touched) for each in state)
        adam(
            [weight],
            [gradient],
            [means],
            [squares],
            [],
            [self._steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0,
            # Large enough that a row with next to no gradient stays where it is.
            eps=1e-5,
            maximize=False,
        )
        for whole, part in zip(state, (weight, means, squares), strict=True):
            whole.index_copy_(0, touched, part)
