"""The release. Compiled kernels are kept apart by it."""

VERSION = "0.2.0.dev0"
