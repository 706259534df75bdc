"""A request and a snapshot in, columns out.

A list is made in one order: candidates, filters, scores, rules, the cut to n, and its fields.
"""

from recsys.engine.answers import Answer, answer, is_fast
from recsys.engine.batches import Batch

__all__ = ["Answer", "Batch", "answer", "is_fast"]
