"""A domain that is quick to study."""

from semfp.domains import load_domain

ANSWERED_IN_ENGLISH = 320  # Of the French chats. They come first, and gain little in a short run.


def small_domain(name="small", every=10, prompts=8):
    whole = load_domain("french")
    less = {
        "prompts": whole.prompts[:prompts],
        "off_domain_prompts": whole.off_domain_prompts[:4],
        "chats": whole.chats[ANSWERED_IN_ENGLISH::every],
        "general_chats": whole.general_chats[::20],
    }
    return whole.model_copy(update=less | {"name": name})
