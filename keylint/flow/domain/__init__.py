"""Values, guards, the trail of events and the state of the interpreter."""
