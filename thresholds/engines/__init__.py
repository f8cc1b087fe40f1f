"""The machinery behind answers: simulation, exact errors and the prover."""
