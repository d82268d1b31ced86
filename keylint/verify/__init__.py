"""`--fix --verify`: migrate the `PRNGKey` calls that a run of the user's command shows to change nothing."""
