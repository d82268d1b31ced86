"""Read finished trails, and say what stands between each `PRNGKey` and a typed key."""
