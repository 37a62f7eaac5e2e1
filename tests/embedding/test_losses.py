import pytest
import torch

from semfp.embedding.losses import regulariser_loss, watermark_loss
from semfp.embedding.row_adam import RowAdam


def divergence(target, student):
    return (target.softmax(-1) * (target.log_softmax(-1) - student.log_softmax(-1))).sum()


@pytest.fixture
def logits():
    torch.manual_seed(0)
    student, teacher = 2 * torch.randn(2, 9, 50)
    return student.requires_grad_(), teacher, (torch.rand(9, 50) < 0.25).float()


def assert_matches(loss, plain, student):
    torch.testing.assert_close(loss.total, plain)
    torch.testing.assert_close(loss.logit_gradient, torch.autograd.grad(plain, student)[0])


def test_the_watermark_loss_is_the_plain_formula(logits):
    student, teacher, green = logits
    plain = divergence(teacher + 3 * green, student)
    assert_matches(watermark_loss(student.detach(), teacher, green, 3), plain, student)


def test_the_regulariser_is_the_plain_formula(logits):
    student, teacher, green = logits
    excess = student.softmax(-1) - teacher.softmax(-1)
    leak = (excess * green).sum(-1).abs().sum()
    plain = excess.clamp(min=0).sum() + divergence(teacher, student) + 2 * leak
    assert_matches(regulariser_loss(student.detach(), teacher, green), plain, student)


def test_a_perfect_student_has_nothing_to_learn(logits):
    _, teacher, green = logits
    for loss in (
        regulariser_loss(teacher, teacher, green),
        watermark_loss(teacher + 3 * green, teacher, green, 3),
    ):
        assert loss.total.abs() < 1e-5
        assert loss.logit_gradient.abs().max() < 1e-6


def test_row_adam_is_adam_on_the_rows_that_it_touches():
    torch.manual_seed(0)
    weight = torch.randn(6, 4)
    ours, plain = RowAdam(weight), weight.clone().requires_grad_()
    optimiser = torch.optim.Adam([plain], 0.1, eps=1e-5)
    for _ in range(3):
        for rows in (torch.tensor([0, 2]), torch.tensor([2, 5])):
            ours.rows(rows).sin().sum().backward()
            plain[rows].sin().sum().backward()
        ours.step(0.1)
        optimiser.step()
        optimiser.zero_grad()
    torch.testing.assert_close(ours.weight, plain.detach())
