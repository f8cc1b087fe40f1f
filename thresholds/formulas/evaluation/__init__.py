"""Values of a sympy expression: as floats, as Arb balls, and to any number of digits."""
