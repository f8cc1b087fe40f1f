"""The symbols that thresholds are written in."""

import sympy

#: Samples so far, over all arms, unless a threshold's `clock` says otherwise.
t = sympy.Symbol("t", positive=True)
#: The error probability.
delta = sympy.Symbol("delta", positive=True)
#: The number of arms.
K = sympy.Symbol("K", positive=True)
#: The leader's count.
N_a = sympy.Symbol("N_a", positive=True)
#: The rival's count.
N_b = sympy.Symbol("N_b", positive=True)
#: A planned size, fixed before the data.
n0 = sympy.Symbol("n0", positive=True)

#: What one comparison must pay, once δ is shared among the K − 1 rivals.
L = sympy.log((K - 1) / delta, evaluate=False)

#: The names of the variables that grow during an experiment.
CLOCKS = ("t", "N_a", "N_b")

_BY_NAME = {symbol.name: symbol for symbol in (t, delta, K, N_a, N_b, n0)}


def variable(name: str) -> sympy.Symbol:
    """Return the symbol called `name`: one of those above, or else a real one."""
    return _BY_NAME.get(name) or sympy.Symbol(name, real=True)
