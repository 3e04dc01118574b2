"""The reward of the online job, for both Keel and TRL."""


def variety(completion_ids: list[list[int]], **_: object) -> list[float]:
    """The share of distinct tokens. It differs within a group, so no advantages are all zero."""
    return [len(set(ids)) / len(ids) for ids in completion_ids]
