"""The graph of the places that a raw key gets to, and what may stop it there."""
