"""The short codes that answers about worlds use for kinds of block. None ever changes its meaning in a store."""

import json
from collections.abc import Callable, Collection, Mapping

from oriel.store.store import Store


def find_codes(store: Store, names: Collection[str]) -> dict[str, str]:
    """By name, for those that have one."""
    sql = "SELECT name, code FROM kinds WHERE name IN (SELECT value FROM json_each(?))"
    return {row["name"]: row["code"] for row in store._audit.rows(sql, json.dumps([*names]))}


def add_codes(store: Store, choose: Callable[[Mapping[str, str]], Mapping[str, str]]) -> dict[str, str]:
    """`choose` is given every code so far and returns the new ones, while no other process can add any. Returns all."""
    with store._audit.transaction():
        known = {row["name"]: row["code"] for row in store._audit.rows("SELECT name, code FROM kinds")}
        new = choose(known)
        store._audit.run_many("INSERT INTO kinds VALUES (?, ?)", new.items())
    return {**known, **new}
