"""Whose each point of the spectra is: a mixture model for a first answer, and a network for a better one."""
