"""One declaration for each op, by family. The gate, the support pages and the test grid derive from them."""
