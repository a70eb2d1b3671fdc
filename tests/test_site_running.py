"""The Python behind the editors, and where the build looks for their runtime."""

import pytest
import runtime
from trials import browser_module

run = browser_module("run_editor").run
FAILS = "import no_such_library\n"
LABEL, RIGHT = "ex-foundations-points", "def points_needed(n, k):\n    return (n - k) // 2 + 1"


@pytest.mark.parametrize(
    ("earlier", "code", "shown"),
    [
        ([FAILS + "a = 2", "b = a + 1"], "b", "3"),
        (["from math import pi, no_such_name"], "round(pi)", "3"),
        (["a = 1 / 0", "a = 2"], "a", "2"),
        (["a = 1 / 0"], "a = 5\ndef f():\n    return a\nf()", "5"),
        (["def f():\n    return a", "a = 1", "b = f()", "a = 2"], "b, f()", "(1, 2)"),
        (["a = []", "for k in range(2):\n    a.append(k)", "a[0] = 7"], "a", "[7, 1]"),
        (["a = 1", "a += 1", "b = [a for a in range(5)]"], "a", "2"),
        (["a = 1", "def unfinished(:", "%matplotlib inline"], "a", "1"),
    ],
)
def test_code_sees_the_chapters_names(earlier, code, shown):
    assert run(earlier, code) == {"status": "neutral", "message": shown, "printed": ""}


def test_only_the_statements_that_the_code_needs_are_run(tmp_path):
    earlier = [f"{name} = open({str(tmp_path / name)!r}, 'w').close()" for name in "ab"]
    run(earlier, "b")
    assert [file.name for file in tmp_path.iterdir()] == ["b"]


def test_only_the_readers_own_printing_is_shown_and_it_is_bounded():
    assert run(["a = print('chapter')"], "print(a)")["printed"] == "None\n"
    printed = run([], "for k in range(10**5): print(k)")["printed"]
    assert len(printed) < 6000 and printed.endswith("[The rest is cut.]")


def test_a_missing_library_is_named():
    assert run([FAILS], "no_such_library.f()")["missing"] == "no_such_library"


def test_the_registry_is_the_one_that_npm_is_set_to(tmp_path, monkeypatch):
    environment = {"NPM_CONFIG_USERCONFIG": str(tmp_path / "npmrc")}
    monkeypatch.setattr(runtime.os, "environ", environment)
    assert runtime.npm_registry() == "https://registry.npmjs.org"
    (tmp_path / "npmrc").write_text("@a:registry=file:///scoped\nregistry = file:///mirror/\n")
    assert runtime.npm_registry() == "file:///mirror"
    environment["npm_config_registry"] = "file:///other"
    assert runtime.npm_registry() == "file:///other"


def test_a_runtime_with_another_checksum_is_refused_and_not_kept(tmp_path, monkeypatch):
    archive = tmp_path / "registry" / "pyodide" / "-" / f"pyodide-{runtime.PYODIDE}.tgz"
    archive.parent.mkdir(parents=True)
    archive.write_bytes(b"something else")
    monkeypatch.setattr(runtime, "npm_registry", (tmp_path / "registry").as_uri)
    with pytest.raises(OSError, match="checksum"):
        runtime.fetched(tmp_path / "cache")
    assert not any(path.is_dir() for path in (tmp_path / "cache").iterdir())


def test_a_right_function_is_marked_though_later_lines_need_what_the_page_lacks():
    earlier = [FAILS + "data = no_such_library.load()"]
    reply = run(earlier, f"{RIGHT}\nprint(points_needed(len(data), 1))", LABEL)
    assert reply["status"] == "correct" and "no_such_library: line 3" in reply["skipped"]


def test_what_a_skipped_line_would_have_filled_is_not_read_half_made():
    code = f"{RIGHT}\n{FAILS}found = []\nfound.append(no_such_library.f())\nassert found[0]"
    reply = run([], code, LABEL)
    assert reply["status"] == "correct" and "line 3, 5, 6" in reply["skipped"]


def test_an_unknown_name_in_a_later_line_is_shown_beside_the_mark():
    reply = run([], f"{RIGHT}\npoints_needed(size, 1)", LABEL)
    assert reply["status"] == "correct" and "Line 3: points_needed(size, 1)" in reply["advice"]
    assert run([], f"{RIGHT} + 1\npoints_needed(size, 1)", LABEL)["status"] == "error"


def test_a_mistyped_name_is_shown_with_its_line():
    reply = run([FAILS], "def points_needed(n, k):\n    return nn", LABEL)
    assert reply["status"] == "error" and "missing" not in reply
    assert "Line 2: return nn" in reply["message"] and "NameError" in reply["message"]


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("check_derivation([x, 2 * x])\ncheck_derivation([x, x])", "wrong", "hold: 1 of 2"),
        ("verdict = check_derivation([x, 2 * x])", "wrong", "Fails"),
        ("for k in (1, 2):\n    check_derivation([x, k * x])", "wrong", "hold: 1 of 2"),
        ("check_derivation([x ^ 2, x * x])", "error", "x**2"),
        ("check_derivation([y + y, 2 * y])", "error", 'y = sp.Symbol("y")'),
        ("check_derivation([sqrt(x), x])", "error", "sp.sqrt"),
        ("check_derivation([x + x = 2 * x])", "error", "sp.solve"),
        ("check_derivation([x < x + 1])", "error", "nequalit"),
    ],
)
def test_no_verdict_is_dropped_and_a_slip_in_a_formula_gets_advice(code, status, words):
    chapter = "import sympy as sp\nfrom tnshap_edu.symbolic import check_derivation"
    reply = run([chapter, "x = sp.Symbol('x')"], code)
    assert reply["status"] == status and words in reply["message"] + reply.get("advice", ""), reply
