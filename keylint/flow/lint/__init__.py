"""The facts that can be read off the code without following any value."""
