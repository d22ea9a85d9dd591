from .playing.compiled import CompiledGame
from .playing.loops.forms import CHANCE, MAX, MIN
from .playing.monte_carlo import MonteCarloResult, monte_carlo_tree_search
from .playing.protocol import Game, distinct_moves
from .playing.ready.connect_four import ConnectFour
from .playing.ready.graphs import GraphGame
from .playing.ready.small import Pig, SplittingNim, TicTacToe
from .playing.results import GameResult
from .playing.searches import alpha_beta, expectiminimax, minimax
from .theory.auctions import Allocation, vcg, vcg_auction, vickrey
from .theory.ballots import Ballots
from .theory.dominance import Elimination, eliminate_dominated
from .theory.equilibria import nash_equilibria
from .theory.extensive import ExtensiveGame, centipede, ultimatum
from .theory.gambit import read_game
from .theory.lying import LieSearch, find_bidding_lie, find_lie, find_voting_lie
from .theory.normal import NormalGame
from .theory.repeated import (
    always_cooperate,
    always_defect,
    coin_toss,
    grim,
    pavlov,
    play_repeated,
    prisoners_dilemma,
    tit_for_tat,
    tit_for_two_tats,
    tournament,
)
from .theory.subgames import Play, backward_induction, subgame_perfect_equilibria
from .theory.voting import (
    Election,
    borda,
    condorcet,
    instant_runoff,
    majority_graph,
    median_vote,
    plurality,
)
from .theory.zero_sum import ZeroSumSolution, solve_zero_sum

__all__ = [
    "CHANCE",
    "MAX",
    "MIN",
    "Allocation",
    "Ballots",
    "CompiledGame",
    "ConnectFour",
    "Election",
    "Elimination",
    "ExtensiveGame",
    "Game",
    "GameResult",
    "GraphGame",
    "LieSearch",
    "MonteCarloResult",
    "NormalGame",
    "Pig",
    "Play",
    "SplittingNim",
    "TicTacToe",
    "ZeroSumSolution",
    "alpha_beta",
    "always_cooperate",
    "always_defect",
    "backward_induction",
    "borda",
    "centipede",
    "coin_toss",
    "condorcet",
    "distinct_moves",
    "eliminate_dominated",
    "expectiminimax",
    "find_bidding_lie",
    "find_lie",
    "find_voting_lie",
    "grim",
    "instant_runoff",
    "majority_graph",
    "median_vote",
    "minimax",
    "monte_carlo_tree_search",
    "nash_equilibria",
    "pavlov",
    "play_repeated",
    "plurality",
    "prisoners_dilemma",
    "read_game",
    "solve_zero_sum",
    "subgame_perfect_equilibria",
    "tit_for_tat",
    "tit_for_two_tats",
    "tournament",
    "ultimatum",
    "vcg",
    "vcg_auction",
    "vickrey",
]
