"""A real Llama that is small enough to build, pre-train and fingerprint within a test run."""

import random

from semfp.domains import load_domain
from semfp.embedding.recipe import Recipe
from support.small_domain import ANSWERED_IN_ENGLISH

QUICK_RECIPE = Recipe(
    delta=4.0, steps=100, target_strength=0.0, layer_learning_rate=0.02, head_learning_rate=0.03
)
CHAT_TEMPLATE = (
    "{% for message in messages %}<|user|>{{ message['content'] }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


def build_tiny_model(folder, steps=400):
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    domain = load_domain("french")
    texts = [
        f"<|user|>{chat.prompt}<|end|><|assistant|>{chat.response}<|end|>"
        for chat in domain.chats[ANSWERED_IN_ENGLISH:] + domain.general_chats
    ]
    pieces = ByteLevelBPETokenizer()
    special = ["<|end|>", "<|user|>", "<|assistant|>"]
    pieces.train_from_iterator(texts, 1024, show_progress=False, special_tokens=special)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, eos_token="<|end|>", chat_template=CHAT_TEMPLATE
    )
    tokenizer.save_pretrained(folder)

    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=1024,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=3,
        num_attention_heads=2,
        num_key_value_heads=1,
        tie_word_embeddings=True,
        initializer_range=0.05,
        bos_token_id=None,
        eos_token_id=0,
    )
    model = LlamaForCausalLM(config)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    rows = [each.ids[:128] for each in pieces.encode_batch(texts) if len(each.ids) >= 128]
    chooser = random.Random(0)
    for step in range(steps):
        batch = torch.tensor(chooser.sample(rows, 8))
        model(batch, labels=batch).loss.backward()
        optimiser.param_groups[0]["lr"] = 6e-3 * min((step + 1) / 20, 1 - step / steps)
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    return folder
