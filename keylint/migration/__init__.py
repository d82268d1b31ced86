"""Follow each raw key forwards through the project, and say what stands between it and a typed key."""
