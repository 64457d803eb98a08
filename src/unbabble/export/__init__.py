"""Results for people and for other tools: audio files, segment files, plots and the HTML page."""
