"""The three verdicts: right work holds, wrong work fails, and doubt is never a proof."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from itertools import count
from math import comb, factorial

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from tnshap_edu import exact, games, owen, symbolic
from tnshap_edu.symbolic import check_derivation, check_formula, clock, generic_game

x, y, t, m, j = sp.symbols("x y t m j")
n = sp.Symbol("n", integer=True, positive=True)
s = sp.Symbol("s", integer=True, nonnegative=True)
p, q = sp.symbols("p q", positive=True)
A, B = sp.symbols("A B", commutative=False)
f, w = sp.Function("f"), sp.IndexedBase("w")
many = sp.prod(1 + z for z in sp.symbols("z:50"))


def weighted(weight):
    def formula(v, i):
        others = v.coalitions(without=i)
        return sum(weight(v.n_players, len(S)) * (v(S | {i}) - v(S)) for S in others)

    return formula


def slope(v, i):
    return v.extension().diff(v.z[i]).subs(dict.fromkeys(v.z, t))


def test_shapley_weights_hold_as_python_floats():
    verdict = check_formula(weighted(lambda n, s: 1 / (n * comb(n - 1, s))))
    assert verdict and verdict.status == "holds"
    assert "n = 1, 2, 3, 4, 5, 6;" in repr(verdict) and "Floats" in repr(verdict)


def test_an_unevaluated_integral_holds():
    assert check_formula(lambda v, i: sp.Integral(slope(v, i), (t, 0, 1)), sizes=[1, 3])


@pytest.mark.parametrize(
    ("formula", "size"),
    [
        (weighted(lambda n, s: 0.5 ** (n - 1)), 3),
        (weighted(lambda n, s: factorial(s) * factorial(n - s) / factorial(n)), 2),
        (weighted(lambda n, s: round(1 / (n * comb(n - 1, s)), 4)), 3),
        (lambda v, i: symbolic.shapley(v, i) + v(set()) / v.n_players, 1),
        (lambda v, i: symbolic.shapley(v, 0), 2),
        (lambda v, i: symbolic.gauss_sum(slope(v, i), t, 2), 5),
        (lambda v, i, j: symbolic.shapley_taylor(v, (i, j)), 3),
        (lambda v, i, j: symbolic.moebius(v, (i, j)), 3),
    ],
)
def test_wrong_formulas_fail_on_a_game_that_enumeration_confirms(formula, size):
    verdict = check_formula(formula)
    assert (verdict.status, verdict.n_players, bool(verdict)) == ("fails", size, False)
    game = verdict.game()
    assert np.count_nonzero(game.table()) == 1
    truth = exact(game)[verdict.players]
    assert truth == pytest.approx(float(verdict.expected))
    mine = formula(symbolic.SymbolicGame.from_game(game), *verdict.players)
    assert float(mine) == pytest.approx(float(verdict.found))
    assert abs(float(mine) - truth) > 1e-6


def test_another_reference():
    assert check_formula(weighted(lambda n, s: 0.5 ** (n - 1)), symbolic.banzhaf, sizes=4)
    assert check_formula(symbolic.shapley, weighted(lambda n, s: 0.5), sizes=2)

    def bonus(v, i, j):
        return v({i, j}) - v({i}) - v({j}) + v(set())

    assert check_formula(bonus, symbolic.moebius, sizes=3)
    assert check_formula(lambda v, *pair: symbolic.moebius(v, pair), bonus, order=2, sizes=3)


@given(st.integers(1, 4), st.sets(st.integers(0, 2)), st.integers(-30, 3))
def test_the_first_wrong_line_is_found_however_small_the_slip(wrong, coalition, power):
    v = generic_game(3)
    slip = sp.Integer(10) ** power * v(coalition)
    lines = [symbolic.shapley(v, 0) + slip * int(k >= wrong) + x * int(k > wrong) for k in range(5)]
    verdict = check_derivation(lines)
    assert (verdict.status, verdict.line, verdict.residual) == ("fails", wrong + 1, slip)
    assert verdict.residual.subs(verdict.counter_example) == verdict.found - verdict.expected != 0


@pytest.mark.parametrize(
    "lines",
    [
        [x / 3 + x / 6, 1 / 3 * x + 1 / 6 * x, 0.5 * x],
        [sp.sin(x) ** 2, 1 - sp.cos(x) ** 2],
        [1 / x + 1 / y, (x + y) / (x * y)],
        [sp.sqrt(p**2 + 2 * p + 1), p + 1],
        [sp.Symbol("x", real=True) + 1, x + 1],
        [sp.Sum(j, (j, 0, m)), m * (m + 1) / 2],
        [sp.Sum(x**j, (j, 0, m)), (1 - x ** (m + 1)) / (1 - x)],
        [sp.Sum(1 / n, (s, 0, n - 1)), 1],
        [sp.Integral(t ** (n - 1), (t, 0, 1)), 1 / n],
        [sp.factorial(m + 1), (m + 1) * sp.factorial(m)],
        [sp.Derivative(x**2 * y, x), 2 * x * y],
        [sp.Sum(w[j], (j, 0, 1)), w[0] + w[1]],
        [many * (x + y), many * x + many * y],
        [(A + B) ** 2, A**2 + A * B + B * A + B**2],
        [[x, 2 * y], sp.Matrix([x, y + y]), np.array([x, 2 * y])],
        [sp.Eq((x + 1) ** 2, x**2 + 2 * x + 1), sp.Eq(x, x)],
        sp.Eq(sp.Integral(t, (t, 0, 1)), 0.5),
    ],
)
def test_true_steps_hold(lines):
    assert check_derivation(lines).status == "holds"


@pytest.mark.parametrize(
    "lines",
    [
        [1, 2],
        [x / 3, 0.333 * x],
        [sp.sqrt(x**2), x],
        [sp.sqrt(p + q), sp.sqrt(p) + sp.sqrt(q)],
        [sp.Sum(j, (j, 0, m)), m**2 / 2],
        [sp.Sum((-1) ** j * sp.binomial(s, j), (j, 0, s)), 0],  # wrong at s = 0 alone
        [sp.Integral(t**s * (1 - t) ** (n - s - 1), (t, 0, 1)), 1 / sp.binomial(n, s)],
        [sp.prod(n - k for k in range(1, 9)), 0],
        [sp.Sum(w[j], (j, 0, n)), sp.Sum(w[j], (j, 1, n))],
        [sp.log(x * y), sp.log(x) + sp.log(y)],
        [(x + y) ** 100000, x**100000 + y**100000],
        [f(x + y), f(x) + f(y)],
        [many, many + x * y],
        [many * (x + y), many * x],
        [[x, y], [x, x]],
        [sp.Eq(x + x, 2 * x), sp.Eq(x**2, x)],
    ],
)
def test_false_steps_fail_at_values_that_the_assumptions_allow(lines):
    verdict = check_derivation(lines)
    assert (verdict.status, verdict.line) == ("fails", 2)
    assert verdict.found != verdict.expected and repr(verdict).startswith("Fails at line 2")
    assert all(sp.check_assumptions(value, u) for u, value in verdict.counter_example.items())


HARD = [sp.Sum(w[j], (j, 0, n)), sp.Sum(w[n - j], (j, 0, n))]


@pytest.mark.parametrize(
    "lines",
    [
        HARD,
        [sp.floor(n / 1000), 0],  # false, but only far from where we look
        [A * B, B * A],
        [sp.nan, sp.nan],
        [x / 0, x / 0],
        [((x + 1) * y - x * y - y) / ((x + 1) ** 2 - x**2 - 2 * x - 1), 0],
        [sp.Piecewise((1, sp.Eq(x, 1000)), (0, True)), 0],
        [sp.Sum(1 / j, (j, 1, sp.oo)), sp.Sum(2 / j, (j, 1, sp.oo))],
        [x * sp.sqrt(2), x * 2**0.5],
        [x, x * (1 + 1e-12)],
    ],
)
def test_doubt_is_neither_true_nor_worded_as_a_proof(lines):
    verdict = check_derivation(lines)
    assert verdict.status == "undecided" and not verdict
    assert repr(verdict).startswith("Could not decide at line 2")
    assert "holds" not in repr(verdict).lower() and "Proved" not in repr(verdict)


def test_rounded_quadrature_is_not_called_wrong():
    points, weights = owen.gauss_legendre(3)
    rule = sum(weight * (x + point) ** 5 for point, weight in zip(points, weights, strict=True))
    assert check_derivation([sp.Integral((x + t) ** 5, (t, 0, 1)), rule]).status == "undecided"


def test_doubt_survives_later_proofs_but_not_a_later_failure():
    assert check_derivation([*HARD, HARD[1]]).status == "undecided"
    verdict = check_derivation([*HARD, HARD[1] + 1])
    assert (verdict.status, verdict.line) == ("fails", 3)
    assert "Could not decide at line 2" in repr(verdict)
    by_size = check_derivation(lambda v: HARD if v.n_players == 2 else [x, x])
    assert (by_size.status, by_size.n_players) == ("undecided", 2)


def test_running_out_of_effort_is_undecided_and_leaves_no_thread(monkeypatch):
    monkeypatch.setattr(clock, "SECONDS", 2)
    before = set(threading.enumerate())
    hard = sp.Integral(sp.exp(sp.sin(t)) / (1 + t**5), (t, 0, x))
    assert check_derivation([hard, x]).status == "undecided"
    assert set(threading.enumerate()) <= before


def test_a_counter_example_in_two_games():
    v, u = generic_game(2), generic_game(2, "u")
    verdict = check_derivation([v({0, 1}) * u({1}), 0])
    assert verdict.game().table().tolist() == [[0, 0], [0, 1]]
    assert verdict.game("u").table().tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: check_derivation([]), ValueError, "nothing to compare"),
        (lambda: check_derivation([x]), ValueError, "nothing to compare"),
        (lambda: check_derivation(x), ValueError, "nothing to compare"),
        (lambda: check_derivation([x == y]), TypeError, "only compares forms"),
        (lambda: check_derivation(["x", "x"]), TypeError, "got str"),
        (lambda: check_derivation([x < 1, x < 1]), TypeError, "expected a sympy expression"),
        (lambda: check_derivation([x, sp.Eq(x, y)]), ValueError, "every line"),
        (lambda: check_derivation([sp.Eq(x, x + 1)]), ValueError, "false"),
        (lambda: check_derivation([[x, y], [x]]), ValueError, "line 2 has 1"),
        (lambda: check_derivation([sp.ones(2, 3), sp.ones(3, 2)]), ValueError, "shape"),
        (lambda: check_derivation([[], []]), ValueError, "0 entries"),
        (lambda: check_derivation([p, sp.Symbol("p", negative=True)]), ValueError, "conflict"),
        (lambda: check_derivation([x, x], sizes=[2]), ValueError, "function"),
        (lambda: check_derivation([x, x]).game(), ValueError, "no counter-example"),
        (lambda: check_formula(x), TypeError, "must be a function"),
        (lambda: check_formula(lambda v: 0), TypeError, "order="),
        (lambda: check_formula(lambda v, i: None), TypeError, "return"),
        (lambda: check_formula(symbolic.shapley, sizes=[]), ValueError, "empty"),
        (lambda: check_formula(symbolic.shapley, sizes=range(1, 10**9)), ValueError, "limit"),
        (lambda: check_formula(symbolic.shapley, sizes=n), TypeError, "symbol n"),
        (lambda: check_formula(lambda v, i, j: 0, sizes=[1]), ValueError, "no set of 2"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def zero_if(condition):
    return lambda v, i: 0 if condition(v({i}) - v(set())) else symbolic.shapley(v, i)


def test_a_shortcut_for_null_players_fails_on_the_unanimity_of_two():
    verdict = check_formula(lambda v, i: 0 if v({i}) == v(set()) else symbolic.shapley(v, i))
    assert (verdict.status, verdict.found, verdict.expected) == ("fails", 0, sp.S.Half)
    assert verdict.game().table().tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize(
    "condition",
    [
        lambda gain: not gain,
        lambda gain: gain is sp.S.Zero,
        lambda gain: gain.is_zero,
        lambda gain: gain <= 0,
        lambda gain: abs(float(gain)) < 1e-9,
        lambda gain: str(gain) == "0",
        lambda gain: gain != 0,  # wrong on the generic game's own branch
    ],
)
def test_a_wrong_branch_fails_on_a_game_that_takes_it(condition):
    formula = zero_if(condition)
    verdict = check_formula(formula)
    assert verdict.status == "fails"
    game = verdict.game()
    assert formula(symbolic.SymbolicGame.from_game(game), *verdict.players) == verdict.found
    assert exact(game)[verdict.players] == pytest.approx(float(verdict.expected))


@pytest.mark.parametrize(
    "condition",
    [
        lambda gain: gain == 1234,
        lambda gain: not gain - 1234,
        lambda gain: not any([gain - 1234]),
        lambda gain: gain in {1234},
        lambda gain: Counter([gain])[1234],
        lambda gain: (gain - 1234).is_zero,
        lambda gain: gain.equals(1234),
        lambda gain: max(gain, 1234) != 1234,
        lambda gain: (np.array([gain]) == 1234).any(),
        lambda gain: sp.Matrix([gain - 1234]).rank() == 0,
        lambda gain: symbolic.SymbolicGame(lambda _: int(gain == 1234), 1)(),
    ],
)
def test_a_branch_that_no_concrete_game_takes_is_still_no_proof(condition):
    verdict = check_formula(zero_if(condition), sizes=2)
    assert verdict.status == "undecided" and "branches" in repr(verdict)
    assert "Proved" not in repr(verdict) and "__bool__" not in vars(sp.Expr)


def test_a_derivation_and_a_reference_may_not_branch_either():
    rare = zero_if(lambda gain: gain == 1234)
    assert check_formula(symbolic.shapley, rare, sizes=2).status == "undecided"
    verdict = check_derivation(lambda v: [rare(v, 0), symbolic.shapley(v, 0)], sizes=2)
    assert verdict.status == "undecided"


def test_branches_on_sizes_and_arrays_of_values_are_no_obstacle():
    def formula(v, i):
        others = v.coalitions(without=i)
        gains = np.array([v(S | {i}) - v(S) for S in others])
        weights = [1 / comb(v.n_players - 1, len(S)) if S else 1 for S in others]
        return sp.simplify(sp.Matrix([np.array(weights) @ gains])[0] / v.n_players)

    assert check_formula(formula, sizes=[1, 3])


def test_a_formula_that_divides_by_a_payout_is_not_proved_for_every_game():
    def rescaled(v, i):
        payout = v(v.players) - v(set())
        return symbolic.shapley(v, i) * payout / payout

    verdict = check_formula(rescaled, sizes=2)
    assert verdict.status == "undecided" and not verdict.game().table().any()


def test_the_residual_shows_a_failure_that_the_closed_form_hides():
    verdict = check_derivation([0, sp.Sum((-1) ** j * sp.binomial(s, j), (j, 0, s))])
    assert (verdict.residual, verdict.counter_example) == (1, {s: 0})


def test_single_precision_is_read_as_it_was_typed():
    for number, meant in [(0.1, x / 10), (1 / 3, x / 3), (0.123, 123 * x / 1000)]:
        assert check_derivation([np.float32(number) * x, x * np.float32(number), meant])
    assert check_derivation([np.float32(0.11) * x, x / 10]).status == "fails"
    assert check_derivation([np.float32(2**0.5) * x, sp.sqrt(2) * x]).status == "undecided"
    assert not check_derivation([(1 + 2**-22) * x, x])


@pytest.mark.parametrize(
    "huge",
    [
        sp.factorial(2**n),
        2 ** (2 ** (2**n)),
        sp.fibonacci(n**n),
        sp.exp(sp.exp(sp.exp(sp.exp(n)))),
        sp.Sum(sp.factorial(3**j), (j, 0, n)),
        sp.Sum(2, (j, 0, 3)) ** 10**10,
    ],
    ids=str,
)
def test_huge_numbers_do_not_hang_the_checker(huge, monkeypatch):
    monkeypatch.setattr(clock, "SECONDS", 2)
    assert check_derivation([huge * (1 + sp.floor(n / 1000)), huge]).status == "undecided"


def test_a_step_with_huge_numbers_can_still_be_decided():
    assert check_derivation([sp.factorial(2**n), 2**n * sp.factorial(2**n - 1)])
    assert check_derivation([sp.factorial(2**n), 2 ** sp.factorial(n)]).status == "fails"


def test_endless_code_and_endless_lists_are_stopped(monkeypatch):
    def endless(v, i):
        while v.n_players:
            pass

    monkeypatch.setattr(clock, "SECONDS", 2)
    for formula in (endless, lambda v, i: sum(k for k in count())):
        assert "endless loop" in " ".join(check_formula(formula).notes)
    with pytest.raises(TypeError, match="how many players"):
        symbolic.owen_integral(w[0] * w[1], w, [0])
    for call in [
        lambda: check_derivation(count()),
        lambda: symbolic.owen_integral(x, (w[k] for k in count()), [0]),
        lambda: symbolic.owen_integral(x, [x], count()),
        lambda: symbolic.interpolation_weights(count()),
        lambda: symbolic.gauss_sum(t, t, 10**9),
    ]:
        with pytest.raises(ValueError, match="the limit is"):
            call()


def test_verdicts_fit_a_phone():
    banzhaf = weighted(lambda n, s: 0.5 ** (n - 1))
    for verdict in (
        check_formula(banzhaf),
        check_formula(banzhaf, sizes=2),
        check_derivation(HARD),
    ):
        assert max(map(len, repr(verdict).splitlines())) <= 40


# Faults that once gave a wrong verdict, each with its relatives.

z0, z1 = sp.symbols("z0 z1")
ON_THE_DIAGONAL = {
    "Subs": lambda slope, z: sp.Subs(slope, z, [t] * len(z)),
    "subs": lambda slope, z: slope.subs(dict.fromkeys(z, t)),
    "nested Subs": lambda slope, z: reduce(lambda inner, one: sp.Subs(inner, one, t), z, slope),
}


@pytest.mark.parametrize("diagonal", ON_THE_DIAGONAL.values(), ids=ON_THE_DIAGONAL)
def test_slopes_in_different_players_are_not_confused_on_the_diagonal(diagonal):
    def owen(F, z, i):
        return sp.Integral(diagonal(sp.Derivative(F, z[i]), z), (t, 0, 1))

    verdict = check_derivation([1, *(owen(z0 + 2 * z1, (z0, z1), i) for i in (0, 1))])
    assert (verdict.status, verdict.line, verdict.found) == ("fails", 3, 2)
    assert check_formula(lambda v, i: owen(v.extension(), v.z, i), sizes=2)


@pytest.mark.parametrize(
    "weight",
    [
        lambda n, s: sp.beta(s + 1, n - s),
        lambda n, s: sp.gamma(s + 1) * sp.gamma(n - s) / sp.gamma(n + 1),
        lambda n, s: 1 / (n * sp.binomial(n - 1, s, evaluate=False)),
    ],
)
def test_weights_that_sympy_leaves_unevaluated_are_worked_out(weight):
    assert check_formula(weighted(weight), sizes=[2, 4])


def total(v):
    return [sum(symbolic.shapley(v, i) for i in v.players), v(v.players)]


def test_a_hypothesis_on_the_game_is_named_and_can_be_assumed():
    assert "if you assume v(∅) = 0" in check_derivation(total, sizes=3).notes[0]
    verdict = check_derivation(total, sizes=3, assume=lambda v: sp.Eq(v(set()), 0))
    assert verdict and not verdict.general
    assert not check_derivation(total, sizes=3, assume=lambda v: sp.Eq(v(set()), 1))

    def forgetful(v, i):
        return symbolic.shapley(v, i) + v(set()) / v.n_players

    assert check_formula(forgetful, sizes=[1, 3], assume=[sp.Eq(generic_game(1)(), 0)])


def test_a_hypothesis_on_counts_is_named_and_gives_a_proof_for_every_n():
    (size, k), factorial = sp.symbols("n k", integer=True, nonnegative=True), sp.factorial
    weight = factorial(s) * factorial(size - k - s) / factorial(size - k + 1)
    weights = sp.Sum(sp.binomial(size - k, s) * weight, (s, 0, size - k))
    assert "if you assume k ≤ n" in check_derivation([weights, 1]).notes[0]
    assert check_derivation([weights, 1], assume=k <= size).general
    assert check_derivation([weights, 2], assume=k <= size).status == "fails"


def test_a_counter_example_meets_the_hypotheses():
    assert check_derivation([sp.sqrt(sp.Symbol("x", real=True) ** 2), x], assume=x >= 0)
    verdict = check_derivation([x * y, x], assume=[x > 2, sp.Eq(y, x + 1)])
    assert verdict.counter_example[x] > 2
    assert verdict.counter_example[y] == verdict.counter_example[x] + 1
    with pytest.raises(ValueError, match="contradict"):
        check_derivation([x, y], assume=[sp.Eq(x, 1), sp.Eq(x, 2)])
    with pytest.raises(TypeError, match="sympy relation"):
        check_derivation([x, y], assume=[x == y])


def test_what_is_nowhere_defined_is_not_proved():
    assert not check_derivation([sp.Sum(1 / s, (s, 0, n)), 5])


def test_only_a_proof_for_every_value_is_general():
    assert check_derivation(
        [(x + y) ** n, sp.Sum(sp.binomial(n, s) * x**s * y ** (n - s), (s, 0, n))]
    ).general
    v = generic_game(2)
    assert not check_derivation([v({0}) + v({0}), 2 * v({0})]).general
    assert not check_formula(symbolic.shapley, sizes=2).general


def test_a_statement_about_one_game_is_not_said_of_every_game():
    glove = symbolic.SymbolicGame.from_game(games.glove(1, 2))
    lines = [symbolic.shapley(glove, 0), sp.Rational(2, 3)]
    for verdict in (check_derivation(lines), check_derivation(lambda v: lines, sizes=3)):
        assert verdict and "every game" not in " ".join(verdict.notes)


def test_a_swallowed_refusal_is_still_no_proof():
    def formula(v, i):
        with suppress(BaseException):
            if v({i}) == 1234:
                return 0
        return symbolic.shapley(v, i)

    assert check_formula(formula, sizes=2).status == "undecided"


def test_the_time_limit_holds_off_the_main_thread(monkeypatch):
    monkeypatch.setattr(clock, "SECONDS", 0.5)
    with ThreadPoolExecutor(1) as pool:
        verdict = pool.submit(check_formula, lambda v, i: sum(k for k in count())).result(60)
    assert "ran too long" in verdict.notes[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check_formula(lambda v, T: v(T | {0}) - len(T)), r"formula\(v, \*T\)"),
        (lambda: check_formula(lambda v, i: v({i}) ^ 2), "not a power"),
        (lambda: check_derivation([x ^ y, x]), "not a power"),
        (lambda: check_derivation([[x, x], [x, None]]), "entry 2 of line 2"),
        (lambda: check_derivation([x < x + 1]), "Inequalities are not checked"),
    ],
)
def test_a_common_slip_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_an_equation_to_solve_is_told_from_an_identity():
    assert "sympy.solve" in " ".join(check_derivation([sp.Eq(2 * x, 4), sp.Eq(x, 2)]).notes)


def test_a_game_of_yes_and_no_is_worth_one_and_zero():
    majority = symbolic.SymbolicGame(lambda coalition: len(coalition) >= 2, 3)
    assert symbolic.shapley(majority, 0) == sp.Rational(1, 3)


def test_a_finite_sum_is_not_called_infinite():
    verdict = check_derivation([sp.Sum(sp.binomial(n, s) ** 2, (s, 0, n)), sp.binomial(2 * n, n)])
    assert verdict.general


def test_no_word_is_broken_across_lines():
    verdict = check_formula(lambda v, i: symbolic.shapley(v, i) + v(v.players), sizes=6)
    assert "v(0,1,2,3,4,5)" in repr(verdict) and "Counter-example:" in repr(verdict)
