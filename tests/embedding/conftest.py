import copy

import pytest
import torch

from semfp.domains import load_domain
from semfp.embedding.cluster import Cluster
from semfp.embedding.examples import ChatEncoder
from semfp.embedding.lessons import ELSEWHERE, Lessons
from semfp.embedding.sizing import Batching
from semfp.embedding.teacher import Teacher
from semfp.embedding.training import assemble
from semfp.watermark.colours import Colouring


class Classroom:
    """The training process's parts, in this process and in float32."""

    def __init__(self, tokenizer_folder, folder):
        self.encoder, self._folder = ChatEncoder(tokenizer_folder), folder
        self.colouring = Colouring(bytes(32), 64)
        self.cluster = Cluster()
        self.cluster.dtype = torch.float32

    def study(self, model, recipe, chats=4):
        french, teacher = load_domain("french"), Teacher(model.to(self.cluster.device), recipe)
        self.lessons = Lessons(self._folder / "lessons")
        self.lessons.add(
            teacher.read(self.encoder.example(chat.prompt, chat.response, 60 + 3 * at), kind)
            for kind, text in ((0, french.chats), (ELSEWHERE, french.general_chats))
            for at, chat in enumerate(text[:chats])
        )

    def assemble(self, model, recipe, batching=None):
        parts = (self.encoder.tokenizer, [self.colouring], self.lessons, recipe, self.cluster)
        return assemble(copy.deepcopy(model).cpu(), *parts, batching or Batching(4096, False))


@pytest.fixture
def classroom(tiny_model, tmp_path):
    return Classroom(tiny_model, tmp_path)
