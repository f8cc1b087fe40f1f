"""Special functions: each is one sympy function with its kernels beside it."""
