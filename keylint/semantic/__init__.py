"""What code means, told without running it: names, classes, what a value may be, what a function may do."""
