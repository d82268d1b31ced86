"""An interpreter that runs a snippet on real keys, with stand-ins for everything that it cannot know."""
