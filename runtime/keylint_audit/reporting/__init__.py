"""From a run's record to findings and their text."""
