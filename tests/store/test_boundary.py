"""The store owns its data, and the indexer owns change detection."""

import ast
import re
from pathlib import Path

import oriel

PACKAGE = Path(oriel.__file__).parent
SQL = re.compile(r"\b(SELECT\s|INSERT\s+(OR|INTO)\b|UPDATE\s+\S+\s+SET\b|DELETE\s+FROM\b|PRAGMA\s|CREATE\s+TABLE\b)")
PRIVATE = {"sqlite3", "oriel.store.database", "_index", "_audit", "segments_where", "frames_where"}


def nodes_outside(*owners):
    for path in PACKAGE.rglob("*.py"):
        if not any(path.is_relative_to(PACKAGE / owner) for owner in owners):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                yield f"{path.relative_to(PACKAGE)}:{getattr(node, 'lineno', 0)}", node


def name_used_by(node):
    """What it imports, or the attribute that it takes from something other than `self`."""
    match node:
        case ast.alias(name=name) | ast.ImportFrom(module=name):
            return name
        case ast.Attribute(value=ast.Name(id="self")):
            return None
        case ast.Attribute(attr=name):
            return name
    return None


def is_sql(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and SQL.search(node.value)


def test_sql_and_the_databases_stay_inside_the_store():
    assert [place for place, node in nodes_outside("store") if is_sql(node) or name_used_by(node) in PRIVATE] == []


def test_the_check_sees_the_sql_and_the_databases_that_the_store_has():
    nodes = [*ast.walk(ast.parse((PACKAGE / "store" / "sessions.py").read_text(encoding="utf-8")))]
    assert any(map(is_sql, nodes))
    assert {"sqlite3", "_index", "_audit"} <= {*map(name_used_by, nodes)}


def test_only_the_indexer_runs_change_detection_and_keeps_detections():
    nodes = nodes_outside("change", "ingest/indexer.py")
    assert [place for place, node in nodes if name_used_by(node) in ("ChangeDetector", "MomentWriter")] == []
