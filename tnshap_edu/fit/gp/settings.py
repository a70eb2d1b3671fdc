"""Every constant that shapes the default fit's answers.

``benchmarks/ablation.py`` measures what the main ones buy. Sizes of work arrays, which change
only the speed, stand beside the code that uses them.
"""

# The rounds of queries.
FIRST_ROUND = 0.5  # the share that is drawn at random, since nothing is known yet
HELD_OUT = 0.15  # the share, asked last, that tests a fit before it sees them
PLANNED = 1000  # pairs; planning costs their cube, so any more are drawn at random
CANDIDATES = 800  # spare pairs that the rounds choose from
TARGETS = 200  # scores of each order whose errors guide that choice
FLAT, SATURATED = 0.02, 0.6  # no planning if this near to an extreme lies that share of answers
POOLED = 4  # a size's own misses are then pooled with this many average ones

# The product kernels, as (level, total rate, tilt). Kernels of one level are stretched together.
PRODUCTS = (
    (0, 0.1, 0),  # gentle: nearly a polynomial of low degree
    (1, 1, 0),
    (1, 4, 0),  # rough: interactions of high order
    (1, 2, 8),  # tilted: what happens only in small or in large coalitions
)
MAX_RATE = 10  # here a player's two states are unrelated already

# Where a coalition may have a quirk that no other reveals.
FADES = (0, 2, 30)  # as a power of the size: everywhere, near the two ends, at the ends alone
JITTER = 1e-12  # quirks of this relative size keep the Gram matrix positive definite

# The tuning.
STEPS, LATER_STEPS = 28, 12  # of L-BFGS from the first guess, and from an earlier round's result
PATIENCE, SETTLED = 3, 2e-5  # it stops once so many steps gain less than this for each Gram entry
LEVEL_STEP = 1 / 3  # a level moves all rates at once, so the optimiser takes it in smaller steps
EFFORT = 9000  # Gram entries that one tuning may visit, for each pair in the budget
RELEVANCE_SPREAD, RELEVANCE_FREEDOM = 0.7, 3  # Student's t: most players alike, a few far out
LEVEL_SPREAD = 6  # a normal prior, wide enough to be felt only where the queries are silent
LIFT = 0.2  # pushes each log amplitude up, so that no kernel vanishes for mere lack of evidence
MAX_AMPLITUDE = 20  # and this pulls it down, in units of the part's largest square

# The cliff.
FOLDS = 6  # fits that each leave some pairs out, to measure its misses
DRIFT = 0.2  # how far we expect an entry of any network's core to move from where it starts
CLIFF_UNIT = 50  # how much further the cliff's weights may drift
MAX_STEEPNESS = 200  # of all its weights together, which bounds its rank at about 1,400
CLIFF_TRIED = 1.15  # it is tried if, alone, it errs less than this times the process
CLIFF_KEPT = 0.9  # and kept if, with a process for the rest, a part errs less than this times
CLIFF_FOLLOWED = 10  # once the odd part keeps it, so does the even part, up to this times

# The error bars. All were set by coverage and width on the games that guided the design.
SHARED = 1 / 3  # the part of each variance that is replaced by the mean over its order
WIDENING = (1.1, 1.5)  # of the variances of even and of odd orders
CLIFF_WIDENING = (0.6, 1.2)  # times these around a cliff, whose edge upsets odd orders the more

# The sparse terms.
SWEEPS = 4  # each can reach sets of two more players
SHORTLIST = 200  # candidates in one sweep, or a tenth of the pairs if that is more
