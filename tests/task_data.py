"""Toy tasks and small random classifiers that need no download."""

import random

WORDS = ["cats", "dogs", "sleep", "run", "the", "a", "old", "small", "here", "today"]
SHAPE = {"num_hidden_layers": 3, "num_attention_heads": 4, "hidden_size": 32}


def toy_rows(count, seed=0):
    """Texts of unlike lengths whose class is decided by their first word."""
    chance = random.Random(seed)
    rows = []
    for index in range(count):
        first, label = (("good", "pos"), ("bad", "neg"))[index % 2]
        words = chance.choices(WORDS, k=chance.randint(3, 9))
        rows.append({"text": " ".join([first, *words]), "label": label})
    return rows


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [rows[0].keys(), *(map(str, row.values()) for row in rows)]
    path.write_text("".join("\t".join(line) + "\n" for line in lines))
    return path


def toy_folder(folder):
    write_rows(folder / "train.tsv", toy_rows(96))
    write_rows(folder / "dev.tsv", toy_rows(40, seed=1))
    return folder


def random_model(folder, family="bert", labels=("neg", "pos"), **config):
    """Save a classifier with weights large enough for every head to matter."""
    import torch
    import transformers

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", *WORDS]
    tokenizer = transformers.BertTokenizer(vocab={name: row for row, name in enumerate(pieces)})
    tokenizer.model_input_names = ["input_ids", "attention_mask"]
    settings = {"vocab_size": len(pieces), "pad_token_id": 0, "initializer_range": 0.2}
    settings |= SHAPE | {"intermediate_size": 64, "id2label": dict(enumerate(labels))} | config
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_config(
        transformers.AutoConfig.for_model(family, **settings)
    )
    for name, weights in network.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weights, std=0.05)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
