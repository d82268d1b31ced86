"""The cures for misuse. They change the random numbers, so they are unsafe fixes.

Each function here gives the edits that may cure a fact, best first. They are written from the syntax, and made so that
the code still runs. Whether one ends the fault is for `keylint.recheck` to find out.
"""
