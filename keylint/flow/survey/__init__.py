"""What can be told of a project without running any of it."""
