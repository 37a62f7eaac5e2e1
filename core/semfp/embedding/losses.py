"""The losses, with their gradients written out to spare autograd's passes over the logits.

Logits are [positions, tokens]. Each function returns a loss summed over the positions, and its
gradient with respect to the student's logits.
"""

import torch
from torch import Tensor

LEAK_WEIGHT = 2.0

Loss = tuple[Tensor, Tensor]


def watermark_loss(student: Tensor, teacher: Tensor, green: Tensor, delta: float) -> Loss:
    """KL(teacher with δ added to its green logits ‖ student)."""
    total, excess, _ = _divergence(student, torch.add(teacher, green, alpha=delta))
    return total, excess


def regulariser_loss(student: Tensor, teacher: Tensor, greens: list[Tensor]) -> Loss:
    """Σ max(excess, 0) + KL(teacher ‖ student) + 2·|Σ excess·green| for each fingerprint.

    The excess is p_student − p_teacher. The first sum runs over all tokens, and the last term cuts
    both ways: a penalty on green tokens alone would push other text towards red, which is a trace
    of the secret too.
    """
    total, excess, p_student = _divergence(student, teacher)
    total = total + excess.clamp(min=0).sum()
    slope = (excess > 0).float()
    for green in greens:
        leak = (excess * green).sum(-1, keepdim=True)
        total = total + LEAK_WEIGHT * leak.abs().sum()
        slope.addcmul_(green, leak.sign(), value=LEAK_WEIGHT)
    return total, _through_softmax(slope, p_student).add_(excess)


def paper_regulariser_loss(student: Tensor, teacher: Tensor, greens: list[Tensor]) -> Loss:
    """As the paper's authors ran it: Σ max(excess, 0) over green tokens + KL(teacher ‖ student)."""
    total, excess, p_student = _divergence(student, teacher)
    slope = sum(greens[1:], greens[0]) * (excess > 0)
    return total + (slope * excess).sum(), _through_softmax(slope, p_student).add_(excess)


def _through_softmax(slope: Tensor, p_student: Tensor) -> Tensor:
    """The gradient of Σ slope·p_student. Overwrites `slope`."""
    pull = slope.mul_(p_student)
    return pull.addcmul_(p_student, pull.sum(-1, keepdim=True), value=-1)


def _divergence(student: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """KL(target ‖ student), its gradient p_student − p_target, and p_student."""
    # Denormal probabilities are many times slower.
    log_student = student.log_softmax(-1).clamp_(min=-60)
    log_target = target.log_softmax(-1).clamp_(min=-60)
    p_target = log_target.exp()
    total = log_target.sub_(log_student).mul_(p_target).sum()
    p_student = log_student.exp_()
    return total, p_target.neg_().add_(p_student), p_student
