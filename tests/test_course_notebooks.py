"""The chapters as notebooks."""

import builtins
import re
import subprocess
import sys
from functools import cache

import jupytext
import nbformat
import pytest

from tnshap_edu import cli
from tnshap_edu.course.notebooks import notebook, write_notebooks
from tnshap_edu.course.notebooks.markdown import Converter
from tnshap_edu.course.pages import Book, without_solutions
from tnshap_edu.exercises.statements import Program

BOOK = Book()
handout = cache(lambda page: notebook(BOOK, page))
RAW_MYST = re.compile(
    r"\{[a-z:]{2,}\}`|[`:]{3}\{|^\([\w-]+\)=|^:[a-z-]+:|\$\$ *\([\w-]+\)|^\+\+\+|^:::|\{\{ ",
    re.MULTILINE,
)
BIBLIOGRAPHY = r"""
@article{one, author = {M{\"o}bius, August}, title = {On {N}ets}, journal = {Annals}, year = 1832}
@misc{two, author = {Ann Ay and Bo van Bee}, title = {Two}, year = 2001, doi = {10.1/x}}
@misc{three, author = {Ay, A. and Bee, B. and Cee, C.}, title = {Three}, year = 2002,
  note = {arXiv:0203.00001}}
"""
FIRST = """\
(ch-first)=
# The first

$$
x = 1
$$ (eq-one)

(sec-more)=
## More (of `it`)

```{exercise} Try it
:label: pp-first-try
```

```{prf:theorem} Corners
:label: thm-corners
```

```{code-cell} ipython3
---
mystnb:
  figure: {name: fig-dots, caption: "Dots from {eq}`eq-one`."}
tags: [hide-input]
---
x = 1
```
"""


@pytest.fixture
def small(tmp_path):
    (tmp_path / "book").mkdir()
    (tmp_path / "_toc.yml").write_text(
        "root: book/intro\nparts: [{numbered: true, chapters: [file: book/first, file: book/next]}]"
    )
    pages = {"intro.md": "(ch-intro)=\n# Hello", "first.md": FIRST, "next.md": "$$y$$ (eq-two)"}
    for name, text in (pages | {"references.bib": BIBLIOGRAPHY}).items():
        (tmp_path / "book" / name).write_text(text)
    return Book(tmp_path)


@pytest.mark.parametrize(
    ("myst", "markdown"),
    [
        ("{ref}`ch-first`", "[The first](01_first.ipynb)"),
        ("{ref}`see\nthis <ch-first>`", "[see this](01_first.ipynb)"),
        ("{ref}`ch-intro`", "*Hello* (in the online book)"),
        ("{eq}`eq-two` and {eq}`eq-one`", "(2.1) and [(1.1)](01_first.ipynb)"),
        ("{numref}`fig-dots`", "[Figure 1.1](01_first.ipynb#More-%28of-it%29)"),
        ("{ref}`see <sec-more>`", "[see](01_first.ipynb#More-%28of-it%29)"),
        ("{ref}`pp-first-try`", "[Exercise 1.1](01_first.ipynb#Exercise-1.1%3A-Try-it)"),
        ("{prf:ref}`thm-corners`", "[Theorem 1.1](01_first.ipynb#More-%28of-it%29)"),
        (
            "{cite:t}`one` {cite:p}`two, three`",
            "Möbius (1832) (Ay and van Bee, 2001; Ay et al., 2002)",
        ),
        ("$$\ny\n$$ (eq-two)", "$$\ny \\tag{2.1}\n$$"),
        ("$$a &= b \\\\ &= c$$", "$$\n\\begin{aligned}\na &= b \\\\ &= c\n\\end{aligned}\n$$"),
        ("`$$` and `{a}` and `$$`", "`$$` and `{a}` and `$$`"),
        ("```python\n{eq}`x`\n```", "```python\n{eq}`x`\n```"),
        (":::{tip}\nSee {eq}`eq-two`.\n:::", "> **Tip.**\n> See (2.1)."),
        (
            "````{admonition} Mind\n:class: warning\n\n```{note}\n$$\nz\n$$\n```\n````",
            "> **Mind**\n>\n> > **Note.**\n> > $$ z $$",
        ),
        (
            "```{literalinclude} ../../tnshap_edu/games.py\n:pyobject: Game.__init__\n"
            ":start-at: def\n:end-at: def\n```",
            re.compile(r"```python\ndef __init__\(.*\n```"),
        ),
    ],
)
def test_myst_becomes_markdown(small, myst, markdown):
    converted = Converter(small, small.pages[2]).convert(myst)
    assert converted == markdown if isinstance(markdown, str) else markdown.fullmatch(converted)


@pytest.mark.parametrize(
    "myst", ["{ref}`ch-none`", "{cite:t}`none`", "{glue}`x`", "```{tab-set}\n```"]
)
def test_myst_that_cannot_be_converted_is_refused(small, myst):
    with pytest.raises(ValueError, match="none|no notebook form"):
        Converter(small, small.pages[2]).convert(myst)


def test_a_caption_follows_its_figure_whose_code_is_collapsed(small):
    *_, code, caption = notebook(small, small.pages[1]).cells
    assert caption.source == "**Figure 1.1.** Dots from (1.1)."
    assert code.metadata == {"jupyter": {"source_hidden": True}}


def test_a_reference_keeps_its_arxiv_number(small):
    converter = Converter(small, small.pages[2])
    converter.convert("{cite:t}`three`")
    assert converter.citations.references().endswith("Three. 2002. arXiv:0203.00001.")


@pytest.mark.parametrize("page", [p for p in BOOK.chapters if not p.number], ids=lambda p: p.name)
def test_a_projects_figures_count_from_one(page):
    text = "\n".join(cell.source for cell in notebook(BOOK, page, solutions=True).cells)
    numbers = re.findall(r"\*\*Figure (\d+)\.\*\*", text)
    assert numbers == [str(k + 1) for k in range(page.text.count("name: fig-"))]


def test_every_anchor_is_a_heading_of_its_notebook():
    for label, target in BOOK.targets.items():
        if target.heading and target.page.notebook:
            text = "\n".join(cell.source for cell in handout(target.page).cells)
            assert f"# {target.heading}\n" in text + "\n", label


def test_a_full_disk_leaves_no_cut_off_notebook(tmp_path):
    code = f"""
import resource, sys
from tnshap_edu import cli, course
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
sys.exit(cli.main(["notebooks", {str(tmp_path)!r}, "--chapters", "games"]))"""
    run = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert run.returncode == 1 and "File too large" in run.stderr
    assert list(tmp_path.iterdir()) == []


def test_chapters_are_chosen_by_name_number_or_file(tmp_path, small):
    written, _ = write_notebooks(tmp_path / "out", chapters=["3,games", "02_games.ipynb"])
    assert [path.name for path in written] == ["02_games.ipynb", "03_extension.ipynb"]
    with pytest.raises(ValueError, match="no chapter '99'; choose from tour, games"):
        write_notebooks(tmp_path, chapters=["99"])
    with pytest.raises(ValueError, match="has no solutions"):
        write_notebooks(tmp_path, solutions=True, book=small)


def test_an_appendix_may_have_the_name_of_its_chapter(small):
    (small.root / "book" / "appendix").mkdir()
    (small.root / "book" / "appendix" / "first.md").write_text(FIRST)
    toc = small.root / "_toc.yml"
    toc.write_text(toc.read_text()[:-1] + ", {chapters: [file: book/appendix/first]}]")
    chosen = Book(small.root).choose(["first", "appendix_first"])
    assert [page.notebook for page in chosen] == ["01_first.ipynb", "appendix_first.ipynb"]


def test_an_unclosed_solution_is_refused():
    with pytest.raises(ValueError, match="not closed"):
        without_solutions("```{solution-start} ex-a\n```\nThe secret.\n")


@pytest.mark.parametrize("page", BOOK.chapters, ids=lambda page: page.name)
def test_real_chapters_are_clean_and_keep_their_solutions_to_themselves(page):
    student, full = handout(page), notebook(BOOK, page, solutions=True)
    for cell in student.cells + full.cells:
        assert cell.metadata.keys() <= {"jupyter"} and not cell.get("outputs")
        assert cell.cell_type == "code" or not RAW_MYST.search(cell.source), cell.source

    public, code, in_solution = [], [], False
    for cell in jupytext.reads(page.text, "md:myst").cells:
        if cell.cell_type == "code":
            code.append(cell.source)
            public += [] if in_solution else [cell.source]
        elif gates := re.findall(r"\{solution-(start|end)\}", cell.source):
            in_solution = gates[-1] == "start"
    assert [cell.source for cell in full.cells if cell.cell_type == "code"] == code
    assert [cell.source for cell in student.cells if cell.cell_type == "code"] == public

    text = "\n".join(cell.source for cell in student.cells)
    assert "strict=True)" not in "".join(re.findall(r"\bcheck\(.*", text))
    assert "Solution to" not in text
    assert len(page.answers) == page.text.count(":label: ex-")
    assert page.text.count("{exercise-start}") == len(
        re.findall("^### (Exercise|Milestone|Question) ", text, re.M)
    )
    for solution in re.findall(r"\{solution-start\}(.*?)\{solution-end\}", page.text, re.DOTALL):
        for line in solution.splitlines():
            assert len(line) < 50 or page.text.count(line) > 1 or line not in text


@pytest.mark.parametrize("page", BOOK.chapters, ids=lambda page: page.name)
def test_no_code_outside_the_solutions_needs_a_name_from_one(page):
    cells = handout(page).cells
    program = Program({k: cell.source for k, cell in enumerate(cells) if cell.cell_type == "code"})
    used = set().union(*(s.reads | s.reads_later for s in program.statements))
    bound = set().union(*(statement.binds for statement in program.statements))
    assert used - bound - {"display", *vars(builtins)} == set()


def test_command_writes_every_chapter_and_never_overwrites(tmp_path, capsys):
    folder = tmp_path / "my course" / "week 1"
    assert cli.main(["notebooks", str(folder)]) == 0
    mine, lost, *_ = files = sorted(folder.iterdir())
    assert len(files) == len(BOOK.chapters)
    nbformat.validate(nbformat.read(mine, 4))

    mine.write_text("my work")
    lost.unlink()
    assert cli.main(["notebooks", str(folder), "--solutions"]) == 0
    assert mine.read_text() == "my work"
    assert "Solution to" in lost.read_text("utf-8")
    assert mine.name in capsys.readouterr().out

    assert cli.main(["notebooks", str(mine)]) == 1
    assert "is not a folder" in capsys.readouterr().err
