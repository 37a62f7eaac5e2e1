"""Sampling a batch of replies from a transformers model. For child processes only."""

from collections.abc import Iterator
from typing import Any

import torch

from semfp.suspects.local.sampling import Draft, unnormalised_probabilities
from semfp.watermark.profile import RequestSettings


@torch.inference_mode()
def write_drafts(
    model: Any, prompts: dict[Draft, list[int]], end_token: int | None, settings: RequestSettings
) -> Iterator[list[Draft]]:
    """Adds a token to each draft at every step, and yields those that have just ended.

    Each row has its own seed and leaves when it ends, neither of which `generate` offers.
    """
    declared = model.generation_config.eos_token_id
    ends = {end_token, *(declared if isinstance(declared, list) else [declared])}
    width, drafts = max(map(len, prompts.values())), list(prompts)
    padded = [[-1] * (width - len(tokens)) + tokens for tokens in prompts.values()]
    unread = torch.tensor(padded, device=model.device)
    visible, cache = (unread >= 0).long(), None
    while drafts:
        output = model(
            input_ids=unread.clamp(min=0),
            attention_mask=visible,
            position_ids=(visible.cumsum(1) - 1).clamp(min=0)[:, -unread.shape[1] :],
            past_key_values=cache,
            use_cache=True,
            logits_to_keep=1,
        )
        cache, kept = output.past_key_values, []
        for row, logits in enumerate(output.logits[:, -1].float().cpu().numpy()):
            draft = drafts[row]
            token = draft.draw(unnormalised_probabilities(logits, settings.temperature))
            if token not in ends:
                draft.tokens.append(token)
                if len(draft.tokens) < settings.max_tokens:
                    kept.append(row)
        yield [draft for row, draft in enumerate(drafts) if row not in kept]
        if len(kept) < len(drafts):
            rows = torch.tensor(kept, dtype=torch.long, device=model.device)
            cache.reorder_cache(rows)
            drafts, visible = [drafts[row] for row in kept], visible[rows]
        unread = torch.tensor([draft.tokens[-1:] for draft in drafts], device=model.device)
        visible = torch.nn.functional.pad(visible, (0, 1), value=1)
