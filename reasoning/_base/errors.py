"""The errors that `priorly.reasoning` names. Its lazy loader can only reach its own modules."""

from ...datasets._base.errors import ImpossibleEvidence, NoSamples, NotIdentified, TooLarge

__all__ = ["ImpossibleEvidence", "NoSamples", "NotIdentified", "TooLarge"]
