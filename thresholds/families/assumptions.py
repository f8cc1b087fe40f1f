"""What a proof assumes about the rewards. A family lists the assumptions that it satisfies."""

from enum import Enum


class Arms(Enum):
    """A class of reward distributions."""

    BERNOULLI = "Bernoulli"
    BOUNDED = "bounded"
    GAUSSIAN = "Gaussian"
    SUB_GAUSSIAN = "sub-Gaussian"
    GAMMA = "Gamma"
    EXPONENTIAL_FAMILY = "exponential-family"
    ANY = "any"
