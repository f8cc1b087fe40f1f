"""Bounds on single functions. Proofs trust `known_bounds`, and prove `elementary_bounds` at each use."""

from flint import fmpq

from thresholds.engines.prover import algebra
from thresholds.engines.prover import kernels as k
from thresholds.engines.prover.clock import Stuck
from thresholds.engines.prover.conditions import assume
from thresholds.engines.prover.regions import Fact, Region
from thresholds.engines.prover.terms import ONE, Atom, Term, variable


def known_bounds(atom: Atom, region: Region) -> tuple[Term, Term]:
    """Return strict lower and upper bounds on a special function. See proofs/prover_bounds.py."""
    (g,) = atom.args
    if atom.kernel is k.LOG_GAMMA:
        main = (g - fmpq(1, 2)) * algebra.log(g, region) - g + algebra.log(2 * algebra.PI, region) / 2
        return main + 1 / (12 * g) - 1 / (360 * g**3), main + 1 / (12 * g)
    if atom.kernel is k.DIGAMMA:
        low = algebra.log(g, region) - 1 / (2 * g) - 1 / (12 * g**2)
        return low, low + 1 / (120 * g**4)
    if atom.kernel is k.ZETA:
        return 1 / (g - 1), g / (g - 1)
    if atom.kernel is k.C_EXP:
        main = g + 3 * algebra.log(1 + g, region)
        return main + fmpq(14, 5), main + 8
    if atom.kernel is k.C_EXP_SLOPE:
        return 1 + 3 / (g + 4 * algebra.root(g, 2, region) + 7), (1 + 1 / g) * (1 + 2 / g)
    if atom.kernel in k.MINIMISERS.values():
        return (g + 1) / (g + 1 + (fmpq(1, 2) if atom.name == "lambda_G" else 1)), ONE
    raise Stuck("no bound is known")


def elementary_bounds(atom: Atom) -> list[list[tuple[int, Term]]]:
    """Return lower and upper bounds worth proving for a function, the crude ones first."""
    z = variable("z")
    positive = assume(Region({}), Fact(z, True))
    ln = algebra.log(z, positive)
    if atom.kernel is k.H_INVERSE:
        return [[(1, z + ln), (-1, z + ln + fmpq(1, 2))], [(1, z + ln), (-1, z + ln + (ln + 1) / z)]]
    if atom.kernel is k.EXP:
        return [[(1, 1 + z)], [(-1, 1 + z + z * z)], [(1, 1 + z + z * z / 2)]]
    if atom.kernel is k.LOG:
        return [[(1, 1 - 1 / z), (-1, z - 1)], [(-1, z / 2)], [(-1, z / algebra.exp(ONE, positive))]]
    return []
