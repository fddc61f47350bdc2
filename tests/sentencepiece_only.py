"""Saves a small model whose tokenizer is one SentencePiece file, which takes protobuf to read.

`scripts/check_install.sh` runs this in a base install, with the folder as its argument.
"""

import string
import sys
from pathlib import Path

import sentencepiece
import transformers
from families import random_network


def save(folder):
    random_network("t5").save_pretrained(folder)
    (folder / "tokenizer_config.json").write_text('{"extra_ids": 0}')
    with (folder / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([" ".join(string.ascii_lowercase), "cat sat mat " * 20]),
            model_writer=file,
            vocab_size=32,
            hard_vocab_limit=False,
            pad_id=0,
            eos_id=1,
            unk_id=2,
            bos_id=-1,
            minloglevel=2,
        )


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    save(Path(sys.argv[1]))
