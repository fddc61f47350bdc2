"""Small random language models, and their scores by plain transformers, one sentence at a time."""

import re
from contextlib import ExitStack
from functools import partial

import torch
import transformers
from families import letter_tokenizer

LAYERS, HEADS, SIZE = 3, 4, 8
_SHAPE = {"hidden_size": HEADS * SIZE, "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
_SHAPE |= {"intermediate_size": 48, "initializer_range": 0.3, "vocab_size": 141}
_SHAPE |= {"pad_token_id": 1, "bos_token_id": 2, "eos_token_id": 3}
_GROUPED = {"num_key_value_heads": 2, "head_dim": SIZE}

CAUSAL = {
    "gpt2": {},
    "llama": _GROUPED,
    "gpt_neox": {},
    "gemma2": {**_GROUPED, "sliding_window": 7, "final_logit_softcapping": 2.0},
    "granite": {**_GROUPED, "logits_scaling": 4.0},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 16, "init_std": 0.3},
    "bloom": {},
}
MASKED = {
    "bert": {},
    "roberta": {},
    "albert": {},
    "modernbert": {"local_attention": 8},
    "mpnet": {},
}
# The layer that takes in the heads' outputs.
_PROJECTION = r"(attn\.c_proj|o_proj|out_proj|attention\.(output\.)?dense|attn\.o|attn\.Wo)$"


def tokenizer():
    letters = letter_tokenizer()
    letters.add_special_tokens({"mask_token": "[MASK]"})
    return letters


def random_model(family, **changes):
    config = transformers.AutoConfig.for_model(
        family, **_SHAPE | (CAUSAL | MASKED)[family] | changes
    )
    kind = "AutoModelForCausalLM" if family in CAUSAL else "AutoModelForMaskedLM"
    torch.manual_seed(0)
    return getattr(transformers, kind).from_config(config, attn_implementation="eager").eval()


def saved(folder, family, **changes):
    model = random_model(family, **changes)
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder), model


def plain_scores(model, words, text, cuts=(), pll="word"):
    """Each piece's log-probability. cuts: pairs of words, given to the library as a mask."""
    encoded = words(text)
    ids, owners = torch.tensor(encoded["input_ids"]), encoded.word_ids()
    causal, count = "MaskedLM" not in type(model).__name__, len(ids)
    scored = [place for place, owner in enumerate(owners) if owner is not None]
    mask = {}
    if cuts:
        hidden = torch.tensor([[(a, b) in cuts or (b, a) in cuts for b in owners] for a in owners])
        hidden |= torch.ones(count, count, dtype=bool).triu(1) & causal
        mask = {"attention_mask": (hidden * torch.finfo(torch.float32).min)[None, None]}
    if causal:
        log_probs = model(ids[None], **mask).logits[0].log_softmax(-1)
        return torch.stack([log_probs[place - 1, ids[place]] for place in scored])
    copies = ids.repeat(len(scored), 1)
    for copy, place in zip(copies, scored, strict=True):
        later = [at for at in range(place, count) if owners[at] == owners[place]]
        copy[later if pll == "word" else place] = words.mask_token_id
    log_probs = model(copies, **mask).logits.log_softmax(-1)
    return log_probs[range(len(scored)), scored, ids[scored]]


def at_heads(model, change):
    """Inside, `change(layer, outputs [..., heads, size])` edits what each layer's heads give."""

    def hook(layer, _module, inputs):
        heads = inputs[0].unflatten(-1, (model.config.num_attention_heads, -1))
        return change(layer, heads).flatten(-2)

    hooks = ExitStack()
    projections = [part for name, part in model.named_modules() if re.search(_PROJECTION, name)]
    assert len(projections) == model.config.num_hidden_layers
    for layer, part in enumerate(projections):
        hooks.enter_context(part.register_forward_pre_hook(partial(hook, layer)))
    return hooks


def gated(model, gates, means=None):
    """gates: [layers, heads]. means: [layers, heads, size]."""

    def change(layer, outputs):
        rest = 0 if means is None else (1 - gates[layer, :, None]) * means[layer]
        return outputs * gates[layer, :, None] + rest

    return at_heads(model, change)
