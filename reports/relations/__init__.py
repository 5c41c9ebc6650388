"""The output on a weak order, a partial order or a preorder."""
