"""Reading a run: did the fault that a claim names happen at its sites?"""
