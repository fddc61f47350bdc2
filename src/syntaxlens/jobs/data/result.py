"""What `data` did with one corpus."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from syntaxlens.corpora.catalogue import OpenCorpus


def corpus_to_dict(corpus: OpenCorpus, folder: Path) -> dict[str, object]:
    first = corpus.files[0]
    return {
        "name": corpus.name,
        "contents": corpus.contents,
        "credit": corpus.credit,
        "licence": corpus.licence,
        "repository": first.repository,
        "commit": first.commit,
        "folder": str(folder),
        "files": len(corpus.files),
        "bytes": corpus.size,
    }


@dataclass(frozen=True)
class Download:
    """fetched: how many of the corpus's files were not yet in `folder`."""

    corpus: OpenCorpus
    folder: Path
    fetched: int

    @property
    def example(self) -> str:
        path = shlex.quote(str(self.folder / self.corpus.example_part))
        return f"syntaxlens {self.corpus.example.format(path)}"

    def to_dict(self) -> dict[str, object]:
        done = {"downloaded": self.fetched, "example": self.example}
        return corpus_to_dict(self.corpus, self.folder) | done
