"""Arb balls: their precision, and conversions that never round inward."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import reduce
from threading import RLock

import mpmath
from flint import arb, ctx, fmpq

_PRECISION = RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Work at `bits` bits, then restore the precision. python-flint has one for all threads."""
    with _PRECISION:
        saved, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = saved


def to_ball(number: Fraction | int | float | fmpq | arb) -> arb:
    """Return a ball that contains `number`. A float stands for its binary value."""
    if isinstance(number, Fraction):
        number = fmpq(number.numerator, number.denominator)
    return number if isinstance(number, arb) else arb(number)


def hull(*balls: arb) -> arb:
    """Return a ball that contains all the `balls`."""
    return reduce(arb.union, balls)


def float_above(ball: arb) -> float:
    """Return a float that no point of `ball` exceeds."""
    upper = ball.upper()
    if upper.is_nan():
        return math.inf
    # float() rounds to nearest, so it can land below the endpoint.
    nearest = float(upper)
    return nearest if arb(nearest) >= upper else math.nextafter(nearest, math.inf)


def float_below(ball: arb) -> float:
    """Return a float that no point of `ball` falls below."""
    return 0.0 - float_above(-ball)


def to_mpf(ball: arb) -> mpmath.mpf:
    """Return the midpoint of the finite `ball`, exactly."""
    mantissa, exponent = ball.mid().man_exp()
    return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(int(mantissa), int(exponent)))


def monotone(kernel: Callable[[arb], arb], x: arb) -> arb:
    """Enclose a monotone function over the ball `x`, given a `kernel` that encloses it at exact points."""
    if not x.is_finite():
        return arb.nan()
    return kernel(x) if x.is_exact() else hull(kernel(x.lower()), kernel(x.upper()))
