"""What skillplan prints fits the code pages of Windows, on which Python writes to pipes and files."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import skillplan

SOURCE = Path(skillplan.__file__).parent
CODE_PAGES = ("cp437", "cp850", "cp866", "cp932", "cp936", "cp1250", "cp1251", "cp1252")
# Their strings are drawn, or are matched against what users write.
NOT_PRINTED = ("viz", "formats/tables.py", "formats/table_layout.py", "formats/units.py", "formats/typed.py")


def printed_strings(path):
    """All but docstrings, which only the command line prints."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr) and path.parent.name != "cli"}
    return [
        node
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
    ]


def test_no_message_has_a_letter_that_a_code_page_lacks():
    faults = [
        f"{path.relative_to(SOURCE)}, line {node.lineno}"
        for path in SOURCE.rglob("*.py")
        if not path.relative_to(SOURCE).as_posix().startswith(NOT_PRINTED)
        for node in printed_strings(path)
        if any(node.value.encode(page, "replace").decode(page) != node.value for page in CODE_PAGES)
    ]
    assert faults == []


def test_the_command_line_escapes_names_that_the_code_page_lacks(tmp_path):
    records = [{"t": at / 10, "x": at / 100, "y": 0, "z": 0, "夹爪": 1} for at in range(20)]
    (tmp_path / "take.json").write_text(json.dumps(records))
    command = [sys.executable, "-m", "skillplan", "inspect", tmp_path / "take.json"]
    run = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert rb"\u5939\u722a" in run.stdout
