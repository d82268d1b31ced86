"""Print counts in one form."""


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "0 of 0"


def print_shares(counts, names):
    for name in names:
        print(f"{name:<14}{share(counts[name], counts.total())}")
