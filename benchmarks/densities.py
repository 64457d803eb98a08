"""Eighteen source densities, of the kinds on which Learned-Miller and Fisher test RADICAL.

The mixtures' parameters are ours.
"""

import numpy as np

FAMILIES = {  # A mixture of Gaussians is its weights, its means and their common standard deviation.
    "Student, 3 degrees": lambda random, count: random.standard_t(3, count),
    "Laplacian": lambda random, count: random.laplace(size=count),
    "Uniform": lambda random, count: random.uniform(size=count),
    "Student, 5 degrees": lambda random, count: random.standard_t(5, count),
    "Exponential": lambda random, count: random.exponential(size=count),
    "Two Laplacians": lambda random, count: random.laplace(random.choice([-3, 3], count)),
    "Two Gaussians, symmetric, apart": ([1, 1], [-1, 1], 0.3),
    "Two Gaussians, symmetric, touching": ([1, 1], [-1, 1], 0.7),
    "Two Gaussians, symmetric, merged": ([1, 1], [-1, 1], 1.0),
    "Two Gaussians, skewed, apart": ([1, 3], [-1, 1], 0.3),
    "Two Gaussians, skewed, touching": ([1, 3], [-1, 1], 0.6),
    "Two Gaussians, skewed, merged": ([1, 3], [-1, 1], 0.85),
    "Four Gaussians, symmetric, apart": ([1, 2, 2, 1], [-3, -1, 1, 3], 0.45),
    "Four Gaussians, symmetric, touching": ([1, 2, 2, 1], [-3, -1, 1, 3], 0.7),
    "Four Gaussians, symmetric, merged": ([1, 2, 2, 1], [-3, -1, 1, 3], 1.0),
    "Four Gaussians, skewed, apart": ([1, 1, 3, 1], [-3, -1, 1, 3], 0.45),
    "Four Gaussians, skewed, touching": ([1, 1, 3, 1], [-3, -1, 1, 3], 0.7),
    "Four Gaussians, skewed, merged": ([1, 1, 3, 1], [-3, -1, 1, 3], 1.0),
}


def draw(name: str, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` samples of one family, standardised."""
    if callable(family := FAMILIES[name]):
        samples = family(random, count)
    else:
        weights, means, spread = family
        samples = random.normal(random.choice(means, count, p=np.divide(weights, sum(weights))), spread)
    return (samples - samples.mean()) / samples.std()
