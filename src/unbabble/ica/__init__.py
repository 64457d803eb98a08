"""Independent component analysis of instantaneous mixtures, x = A s.

Every method is a function from `whitening.White` data to a `solution.Solution`. `methods` runs them by name, and
`estimators` and `incremental` dress them for scikit-learn, which no method imports.
"""
