"""Answering from a store. A call goes from `eyes` to an action, which has a view draft it; `answer` delivers that."""
