"""The graph-aligned network: its contraction, its read-out, its layout and its fit."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tnshap_edu import Game, exact, explain
from tnshap_edu.fit.aligned import MAX_BONDS, MAX_WORK, aligned_fitter, layout, sum_cores
from tnshap_edu.games import all_coalitions
from tnshap_edu.metrics import relative_error
from tnshap_edu.networks import aligned
from tnshap_edu.networks.aligned import AlignedNetwork, cost, legs_of


@st.composite
def small_graphs(draw, most=6):
    n = draw(st.integers(1, most))
    return n, [pair for pair in combinations(range(n), 2) if draw(st.booleans())]


def random_network(n, bonds, seed=0):
    rng = np.random.default_rng(seed)
    ranks = rng.integers(1, 3, len(bonds)) + (len(bonds) < 8)
    return AlignedNetwork([rng.normal(size=(2, *ranks[own])) for own in legs_of(n, bonds)], bonds)


@given(small_graphs())
def test_read_out_equals_enumeration_of_one_big_einsum(graph):
    n, bonds = graph
    network, operands = random_network(n, bonds), []
    for i, own in enumerate(legs_of(n, bonds)):
        operands += [network.cores[i], [i, *(n + bond for bond in own)]]
    table = np.einsum(*operands, list(range(n)), optimize="greedy")
    truth = exact(Game.from_table(all_coalitions(n), table.ravel()), 3)
    for rule in ("chebyshev", "gauss"):
        found = network.explain(3, rule=rule)
        assert found.scores == pytest.approx(truth.scores, abs=1e-11 * np.abs(table).max())


def test_jacobian_gives_the_effect_of_changing_one_core_in_any_chunks(monkeypatch):
    monkeypatch.setattr(aligned, "CHUNK", 200)
    bonds, rng = [(0, 1), (1, 2), (2, 0), (2, 3)], np.random.default_rng(1)
    network, z = random_network(5, bonds), rng.random((30, 5))
    for i, block in enumerate(network.jacobian(network.cores, z)):
        cores = [rng.normal(size=c.shape) if j == i else c for j, c in enumerate(network.cores)]
        linear = block.reshape(30, -1) @ cores[i].ravel()
        np.testing.assert_allclose(linear, AlignedNetwork(cores, bonds)(z), atol=1e-10)


@given(small_graphs(most=10))
def test_every_layout_is_connected_and_holds_a_sum(graph):
    n, bonds = graph[0], layout(*graph)
    assert n == 1 or nx.is_tree(nx.Graph(bonds[: n - 1]))
    assert max(map(len, legs_of(n, bonds))) <= MAX_BONDS
    terms = np.random.default_rng(n).normal(size=(n, 2))
    values = AlignedNetwork(sum_cores(terms, bonds), bonds).explain(1).values
    np.testing.assert_allclose(values, terms[:, 1] - terms[:, 0], atol=1e-12)


@pytest.mark.parametrize("graph", [nx.hexagonal_lattice_graph(2, 3), nx.full_rary_tree(3, 40)])
def test_a_sparse_graph_keeps_its_own_edges(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    assert nx.utils.edges_equal(layout(len(graph), graph.edges), graph.edges)


@pytest.mark.parametrize(
    "graph", [nx.complete_graph(30), nx.star_graph(99), nx.random_regular_graph(4, 100, seed=0)]
)
def test_dense_graphs_and_hubs_are_thinned(graph):
    bonds = layout(len(graph), graph.edges)
    assert nx.is_connected(nx.Graph(bonds)) and len(nx.Graph(bonds)) == len(graph)
    assert cost(len(graph), bonds, 3) <= MAX_WORK * len(graph)


def test_a_fitter_of_too_many_parameters_is_refused():
    with pytest.raises(ValueError, match="8,000 parameters"):
        aligned_fitter(1000, nx.full_rary_tree(3, 1000).edges)


def test_a_costly_network_is_refused_before_any_contraction():
    bonds = list(nx.random_regular_graph(4, 100, seed=0).edges)
    with pytest.raises(ValueError, match="limit of 10,000,000"):
        AlignedNetwork([np.ones((2, 3, 3, 3, 3))] * 100, bonds)


@pytest.mark.parametrize(
    ("cores", "bonds", "message"),
    [
        ([np.ones((2, 2)), np.ones((2, 3))], [(0, 1)], "size 2 at one end and 3"),
        ([np.ones((2, 2)), np.ones(2)], [(0, 1)], "core 1 needs"),
        ([np.ones((2, 2))] * 2, [(0, 2)], "two nodes from 0 to 1"),
        ([[1, np.nan]], [], "finite"),
    ],
)
def test_mismatched_cores_are_named(cores, bonds, message):
    with pytest.raises(ValueError, match=message):
        AlignedNetwork(cores, bonds)


@pytest.mark.parametrize(
    "graph",
    [
        nx.cycle_graph(10),
        nx.star_graph(9),
        nx.empty_graph(10),
        nx.disjoint_union_all([nx.cycle_graph(4), nx.empty_graph(1), nx.path_graph(5)]),
    ],
    ids=["ring", "hub", "isolated", "parts"],
)
def test_fit_recovers_a_game_of_nodes_and_edges(graph):
    rng = np.random.default_rng(0)
    worths, bonuses = rng.normal(size=10), nx.to_numpy_array(graph) * rng.normal(size=(10, 10))
    game = Game(lambda s: 7 + s @ worths + np.sum(s @ bonuses * s, axis=1), 10)
    e = explain(game, budget=400, surrogate=aligned_fitter(10, graph.edges))
    assert e.queries == game.queries <= 400
    truth = exact(game)
    assert relative_error(list(e.scores.values()), list(truth.scores.values())) < 0.02
    assert e.values.sum() == pytest.approx(truth.prediction - 7)
