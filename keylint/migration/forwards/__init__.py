"""Say where each construct of Python, and each kind of library function, takes a key next."""
