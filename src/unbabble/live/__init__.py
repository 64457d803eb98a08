"""Separation of a stream, a frame at a time and with no look ahead."""
