"""Small random models of every family, with a tokenizer that needs no download."""

import string

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

_BERT = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4}
_BERT |= {"intermediate_size": 48, "initializer_range": 0.3}
_TRANSLATION = {"d_model": 32, "encoder_layers": 3, "decoder_layers": 1, "init_std": 0.3}
_TRANSLATION |= {"encoder_attention_heads": 4, "decoder_attention_heads": 4}
_TRANSLATION |= {"encoder_ffn_dim": 48, "decoder_ffn_dim": 48, "decoder_start_token_id": 2}

# Each with the route that it should be found to take.
FAMILIES = {
    "bert": (_BERT, "packed"),
    "roberta": (_BERT, "packed"),
    "xlm-roberta": (_BERT, "packed"),
    "electra": (_BERT, "packed"),
    "distilbert": ({**_BERT, "hidden_dim": 48}, "packed"),
    "albert": (_BERT, "packed"),
    "modernbert": ({**_BERT, "local_attention": 8}, "packed"),
    "gpt2": (_BERT, "packed"),
    "llama": ({**_BERT, "num_key_value_heads": 2}, "packed"),
    "gemma2": ({**_BERT, "num_key_value_heads": 2, "head_dim": 8, "sliding_window": 7}, "packed"),
    "t5": ({"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 3, "num_heads": 4}, "bucketed"),
    "bart": (_TRANSLATION, "bucketed"),
    "marian": (_TRANSLATION, "bucketed"),
    "mpnet": (_BERT, "general"),
    "deberta-v2": (_BERT, "general"),
}


def letter_tokenizer():
    """A piece for each letter, so that sentences are long and most words have several pieces."""
    letters = string.ascii_lowercase + string.digits + string.punctuation
    pieces = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *letters, *(f"##{item}" for item in letters)]
    backend = Tokenizer(models.WordPiece({p: i for i, p in enumerate(pieces)}, unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        **{f"{name}_token": f"[{name.upper()}]" for name in ("unk", "pad", "cls", "sep")},
    )


def random_network(family, **changes):
    tokens = {"vocab_size": 140, "pad_token_id": 1, "bos_token_id": 2, "eos_token_id": 3}
    config = transformers.AutoConfig.for_model(family, **FAMILIES[family][0] | tokens | changes)
    torch.manual_seed(0)
    return transformers.AutoModel.from_config(config, attn_implementation="eager").eval()
