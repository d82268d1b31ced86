"""Work out which code an expression may stand for, by going back to where its value was made."""
