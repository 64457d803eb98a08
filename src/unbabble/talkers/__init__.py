"""Who is there and when they speak: noise and speech levels, turns, counting, and whose microphone is whose."""
