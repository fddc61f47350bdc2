"""A study's questions, each answered over all its models, tasks and seeds."""

from syntaxlens.jobs.study.answers import grammar, masking, training, trees
from syntaxlens.jobs.study.answers.rows import Answered
from syntaxlens.jobs.study.result import Gathered

_QUESTIONS = (
    trees.which_trees,
    training.task_learnt,
    training.heads_changed,
    masking.task_needs_heads,
    grammar.prefers_grammatical,
    masking.grammar_needs_heads,
    grammar.uses_edges,
)


def answers_of(found: Gathered) -> list[Answered]:
    """Of those questions that the study has evidence on."""
    return [answer for answer in (ask(found) for ask in _QUESTIONS) if answer]
