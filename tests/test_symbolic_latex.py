"""LaTeX in, and a verdict out: what is proved, what fails, and what is refused."""

import pytest
import sympy as sp

from tnshap_edu import exact
from tnshap_edu.symbolic import check_latex, clock

SHAPLEY = r"\sum_{S \subseteq N \setminus \{i\}} \frac{|S|!\,(n-|S|-1)!}{n!}"
GAIN = r"\left( v(S \cup \{i\}) - v(S) \right)"
WEIGHTS = r"\sum_{s=0}^{n-k} \binom{n-k}{s} \frac{s!(n-k-s)!}{(n-k+1)!} = 1"
GLOVES = ["n = 3", r"v(S) = [0 \in S] [|S| \ge 2]"]
PROVED = [
    (rf"\phi_i = {SHAPLEY} {GAIN}", []),
    (r"\phi_i = \int_0^1 \partial_i F(t, \dots, t) \, dt", []),
    (r"\phi_i = \int_0^1 \frac{\partial F}{\partial z_i}(t\mathbf{1}) \, \mathrm{d}t.", []),
    (r"I_T = \int_0^1 \partial_T F(t, \ldots, t) dt", []),
    (
        r"""\varphi_i(v) = \frac{1}{n} \sum_{s=0}^{n-1} \frac{1}{\binom{n-1}{s}}
        \sum_{\substack{S \subseteq [n] \backslash \{i\} \\ |S| = s}} \Delta_i v(S)""",
        [],
    ),
    (r"\sum_{i \in N} \phi_i = v(N) - v(\emptyset)", []),
    (r"\sum_{i=1}^n \phi_i = v([n])", [r"v(\varnothing) = 0"]),
    (r"v(S) = \sum_{T \subseteq S} \mu_T", []),
    (  # one of its sums closes only after the split into cases
        r"I_{ij} = -\frac{(p-1)!(q-1)!}{(p+q-1)!}",
        [
            r"v(S) = [P \subseteq S] [Q \cap S = \emptyset]",
            r"P \cap Q = \emptyset, i \in P, j \in Q",
        ],
    ),
    (r"\mu_T = \sum_{S \subseteq T} (-1)^{|T|-|S|} v(S)", []),
    (
        r"v(S) = \sum_{T \subseteq S} m(T)",
        [r"m(T) = \sum_{L \subseteq T} (-1)^{|T \setminus L|} v(L)"],
    ),
    (r"I_T = \sum_{U \supseteq T} \frac{\mu_U}{|U| - |T| + 1}", []),
    (r"I_{ij} = \sum_{T : i, j \in T} \frac{\mu_T}{t - 1}", []),
    (WEIGHTS, [r"k \le n"]),
    (rf"{WEIGHTS}, \quad k = 0, 1, \dots, n", []),
    (r"(x+y)^n = \sum_{k=0}^n \binom{n}{k} x^k y^{n-k}", []),
    (r"\int_0^1 t^s (1-t)^{n-1-s} \, dt = \frac{s!\,(n-s-1)!}{n!}", []),
    (r"\phi_i(av + bw) = a \phi_i(v) + b \phi_i(w)", []),
    (r"\phi_1 + \phi_2 = v(\{1, 2\}) - v(\emptyset)", ["n = 2"]),
    (r"F(z) = z_0 (z_1 + z_2 - z_1 z_2) \\ \phi_0 = \frac23", GLOVES),
    (r"\sum_{i, j \in S} 1 = |S|^2 && \text{(by counting)}", []),
    (r"\sum_{S \not\ni i, j} 1 = 2^{n - 2}", [r"i \ne j"]),
    (r"|S \cup \{i, j\}| = |S|", [r"S \ni i, j"]),
    (r"\sum_{1 \le |S| \le n} 1 = 2^n - 1", []),
    (r"|T \cup S| = t", ["T = N"]),
    (r"\sum_{S \in 2^N} 1 = 2^{|N|}", []),
    (r"\sum_{S \subseteq [d]} |S| = d \cdot 2^{d-1}", []),
    (r"\phi_i = \sum_{S \subseteq F : i \in S} \frac{\mu_S}{|S|} + M - |F|", ["F = N", "M = n"]),
    (rf"$$\phi_i \;=\; {SHAPLEY} \Bigl[ \Delta_i v(S) \Bigr] , \tag{{3}} \label{{eq:x}}$$", []),
    (rf"\begin{{equation}} \phi_i = {SHAPLEY} {GAIN} \quad \forall i \in N \end{{equation}}", []),
]


@pytest.mark.parametrize(("text", "assume"), PROVED)
def test_a_true_statement_is_proved_for_every_n_and_so_is_its_reading(text, assume):
    verdict = check_latex(text, assume=assume)
    assert (verdict.status, verdict.general) == ("holds", True), verdict
    assert check_latex(verdict.reading).general, verdict.reading


@pytest.mark.parametrize(
    ("left", "right", "slip"),
    [
        (r"\sum_{k=0}^n {n \choose k}", "2^n", "2^{n-1}"),
        (r"\sum_{k=0}^n k", r"{n(n+1) \over 2}", r"{n(n-1) \over 2}"),
        (r"\sum_{k=0}^3 \binom{n+k}{k}", r"\binom{n+4}{3}", r"\binom{n+3}{3}"),
        (r"F(\mathbf{1}_S)", "v(S)", r"v(N \setminus S)"),
        (r"\mu_T", r"\partial_T F(\mathbf{1}_\emptyset)", r"\partial_T F(\mathbf{1}_N)"),
        (r"\sum_{\{i, j\} \subseteq S} 1", r"\binom{|S|}{2}", "|S| (|S| - 1)"),
        (r"\sum_{i < j} 1", r"\binom{n}{2}", r"\binom{n+1}{2}"),
        (r"\sum_{S, i \in S} 1", "2^{n-1}", "2^n"),
        (r"\sum_S \frac{1}{2^n}", "1", "2"),
        (r"\sum_S p(|S|)", r"\sum_{k=0}^n \binom{n}{k} p(k)", r"\sum_{k=0}^n p(k)"),
        (r"|\{1, \dots, n\}|", "n", "n - 1"),
        (r"|(S \cup T) \cap S|", "|S|", "|T|"),
        (r"\mu_{01} + v(0) + v(1)", r"v(01) + v(\emptyset)", r"v(01) - v(\emptyset)"),
        (r"\mu_T", r"\sum_{L \subseteq T} (-1)^{t - |L|} f(L)", r"\sum_{L \subseteq T} f(L)"),
    ],
)
def test_a_rarer_notation_tells_a_true_statement_from_its_slip(left, right, slip):
    assert check_latex(f"{left} = {right}").status == "holds"
    assert check_latex(f"{left} = {slip}").status == "fails"


def test_the_slope_at_the_centre_fails_on_a_game_that_enumeration_confirms():
    verdict = check_latex(r"\phi_i = \partial_i F(\tfrac12, \dots, \tfrac12)")
    assert (verdict.status, verdict.n_players, verdict.general) == ("fails", 3, False)
    game, i = verdict.game(), int(verdict.counter_example[sp.Symbol("i")])
    assert exact(game)[i] == pytest.approx(float(verdict.expected))
    assert exact(game, index="Banzhaf")[i] == pytest.approx(float(verdict.found))
    assert verdict.found != verdict.expected and not verdict.notes


@pytest.mark.parametrize(
    ("text", "hypothesis"),
    [
        (r"\sum_{i \in N} \phi_i = v(N)", "v(∅) = 0"),
        (WEIGHTS, "k ≤ n"),
        (r"\sum_{k=0}^n (-1)^k \binom{n}{k} = 0", "n ≥ 1"),
        (r"\sum_{S \subseteq T} (-1)^{|S|} = 0", "T ≠ ∅"),
        (r"|S \cup \{i\}| = |S| + 1", "i ∉ S"),
    ],
)
def test_a_missing_hypothesis_is_named_and_can_be_pasted_back(text, hypothesis):
    verdict = check_latex(text)
    assert verdict.status == "fails" and f"if you assume {hypothesis}." in verdict.notes[0]
    assert check_latex(text, assume=hypothesis).general


def test_the_first_wrong_row_is_named():
    rows = [
        r"\phi_i &= \int_0^1 \partial_i F(t, \dots, t) \, dt",
        r"&= \sum_{S \not\ni i} \Delta_i v(S) \int_0^1 t^s (1-t)^{n-1-s} \, dt",
        r"&= 2^{1-n} \sum_{S \not\ni i} \Delta_i v(S)",
        "&= 0",
    ]
    verdict = check_latex(r"\begin{align*}" + r" \\ ".join(rows) + r"\end{align*}")
    assert (verdict.status, verdict.line, verdict.n_players) == ("fails", 3, 3)
    assert check_latex("(a + b)^2 = (a + b)(a + b) = a^2 + b^2 = 0").line == 2


def test_a_term_that_hides_in_small_games_is_found():
    verdict = check_latex(r"\phi_i = \phi_i + \sum_{S \not\ni i} \binom{|S|}{20} v(S)")
    assert (verdict.status, verdict.n_players, verdict.residual) == ("fails", 21, 1)
    assert check_latex(r"\binom{n}{20} = 0").counter_example == {sp.Symbol("n"): 20}


@pytest.mark.parametrize(
    "text",
    [
        r"F(z) = \sum_U \mu_U \prod_{i \in U} z_i",
        r"\sum_S \binom{|S|}{20} v(S)^2 = 0",  # false, but not linear in the game
    ],
)
def test_a_verdict_from_small_cases_says_so(text):
    verdict = check_latex(text)
    assert verdict and not verdict.general
    assert verdict.headline == "Holds in small cases." and "Proved" not in repr(verdict)


@pytest.mark.parametrize(
    "text",
    [
        r"\sum_{k=0}^n \frac{1}{k} = 5",  # nowhere defined
        r"\sum_{S \subseteq N} \Delta_i v(S) = 0",
        r"(2 - n)! \sum_{i \in N} 1 = n",  # defined for two sizes only
        r"\binom{n}{20} \sum_{k=0}^n (-1)^k \binom{n}{k} \int_0^1 \frac{t^k}{1 + t} dt = 0",
        r"I_T = \sum_S \frac{s! (n - s)!}{(n + 1)!} \Delta_T v(S)",  # defined for T = ∅ only
        r"(k - n)! (n - k)! \binom{n}{k} = 1",
        r"10^{10^{10}} = 1",
        r"\sum_{k=0}^{1000000000} k = 1",
        r"\phi_i = ?",
    ],
)
def test_doubt_is_not_a_proof(text, monkeypatch):
    monkeypatch.setattr(clock, "SECONDS", 4)
    assert check_latex(text).status == "undecided"


@pytest.mark.parametrize(
    ("text", "reason", "place"),
    [
        (r"1/2n = x", "how far does the divisor reach", "/"),
        (r"x^10 = x", "only the first digit", "10"),
        (r"\sum_{S \subset N} 1 = 2^n", "authors differ", r"\subset"),
        (r"v(S \cup T \setminus U) = 0", "which set operation", r"\setminus"),
        (r"\sum_{k=0}^n k + k = 0", "both under a sum", "k"),
        (r"\phi_i = \sum_{\pi} 1", "not in the notation", r"\pi"),
        (r"\phi_i \le v(N)", "Only equalities", r"\le"),
        (r"v(S) = \sum_{T \subseteq S} m(T)", "what is m", "m"),
        (r"C_n^k = C_{n-1}^k + C_{n-1}^{k-1}", "what is C", "C"),
        (r"\int_0^1 e^t dt = e - 1", "not in the notation", "e"),
        (r"v(\{1, \dots, k\}) = v(N)", "Expected a set", r"\dots"),
        (r"|x|^2 = 1", "not in the notation", "|"),
        (r"ln(a + b) = ln(a) + ln(b)", "Did not expect ln", "ln"),
        (r"\phi_0 + \sum_{i=1}^n \phi_i = v(N)", "base value", "0"),
        (r"\phi_i = (v(N)", "stops too early", ")"),
        (r"\phi_i = 0 \text{ if } v(S \cup i) = v(S)", "for every S", "S"),
        (r"\sum_i \phi_i = 0 \text{ if } v(\{j\}) = 0", "for every j", "j"),
        (r"p_s = \frac{1}{n}", "no identity", "p"),
        ("__import__('os').system('true') = 1", "not in the notation", "'"),
    ],
)
def test_what_is_ambiguous_or_unknown_is_pointed_at(text, reason, place):
    with pytest.raises(ValueError, match=reason) as error:
        check_latex(text)
    *_, excerpt, caret = str(error.value).splitlines()
    assert excerpt[caret.index("^") :].startswith(place)


@pytest.mark.parametrize(
    ("text", "assume", "error", "message"),
    [
        ("", (), ValueError, "no identity"),
        ("\frac{1}{2} = x", (), ValueError, "raw string"),
        ("x + " * 3000, (), ValueError, "limit"),
        ("(" * 999 + "1" + ")" * 999 + " = 1", (), ValueError, "nested"),
        (r"[v(S) \ge 0] = 1", (), ValueError, "may depend on sets and counts"),
        (sp.Symbol("x"), (), TypeError, "check_derivation"),
        ("1 = 1", sp.Symbol("k") <= 1, TypeError, "as text"),
    ],
    ids=lambda part: str(part)[:20],
)
def test_bad_input_is_named(text, assume, error, message):
    with pytest.raises(error, match=message):
        check_latex(text, assume=assume)


def test_the_reading_shows_how_far_a_sum_reaches_and_what_a_letter_meant():
    verdict = check_latex(r"\sum_S s + 1 = n 2^{n-1} + 1")
    assert verdict.general and "s was read as |S|." in verdict.notes
    assert r"\sum_{S} \left[s\right] + 1 &=" in verdict.reading
    assert r"\text{where } s = |S|" in verdict.reading
