"""Separation itself: a plan for the whole recording, and the steps that each window goes through."""
