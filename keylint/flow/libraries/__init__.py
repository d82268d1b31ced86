"""What library functions do with abstract values. `handlers.HANDLERS` is how the interpreter reaches them."""
