"""Files and channels: reading, writing, triage and clocks."""
