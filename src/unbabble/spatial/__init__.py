"""Filters across microphones, bin by bin: covariances, demixing, Wiener filters, subtraction, dereverberation."""
