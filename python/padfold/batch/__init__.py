"""Many files in one run: finding them, resuming, and the processes that do the work."""
