"""Read a finished trail, and state the faults in it as facts."""
