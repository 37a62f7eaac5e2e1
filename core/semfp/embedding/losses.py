"""The two losses, with their gradients written out to spare autograd's passes over the logits."""

from dataclasses import dataclass

import torch
from torch import Tensor

_LEAK_WEIGHT = 2.0


@dataclass(frozen=True)
class Loss:
    """A loss summed over positions."""

    total: Tensor
    logit_gradient: Tensor  # [positions, tokens]


def watermark_loss(student: Tensor, teacher: Tensor, green: Tensor, delta: float) -> Loss:
    """KL(teacher with δ added to its green logits ‖ student), from [positions, tokens] logits."""
    return _divergence(student, torch.add(teacher, green, alpha=delta))[0]


def regulariser_loss(student: Tensor, teacher: Tensor, green: Tensor) -> Loss:
    """Σ max(excess, 0) + KL(teacher ‖ student) + 2·|Σ excess·green|.

    The excess is p_student − p_teacher. The first sum runs over all tokens, and the last term cuts
    both ways: a penalty on green tokens alone would push other text towards red, which is a trace
    of the secret too.
    """
    divergence, p_student = _divergence(student, teacher)
    excess = divergence.logit_gradient  # p_student − p_teacher
    leak = (excess * green).sum(-1, keepdim=True)
    total = divergence.total + excess.clamp(min=0).sum() + _LEAK_WEIGHT * leak.abs().sum()
    # Both terms are linear in p_student, so they pass through the softmax together.
    slope = torch.addcmul((excess > 0).float(), green, leak.sign(), value=_LEAK_WEIGHT)
    pull = slope.mul_(p_student)
    gradient = pull.addcmul_(p_student, pull.sum(-1, keepdim=True), value=-1).add_(excess)
    return Loss(total, gradient)


def _divergence(student: Tensor, target: Tensor) -> tuple[Loss, Tensor]:
    """KL(target ‖ student), and the student's probabilities."""
    log_student, log_target = student.log_softmax(-1), target.log_softmax(-1)
    p_target = log_target.exp()
    total = torch.dot(p_target.flatten(), log_target.sub_(log_student).flatten())
    p_student = log_student.exp_()
    return Loss(total, torch.sub(p_student, p_target, out=p_target)), p_student
