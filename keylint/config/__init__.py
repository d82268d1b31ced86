"""What to check and report, from `[tool.keylint]` and from flags."""
