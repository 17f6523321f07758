"""Arrays in, arrays out: mode products, scatters, graphs, eigenproblems and Gaussian conditioning."""
