"""One module for each kind of result, with a `draw(result, ax)`."""
