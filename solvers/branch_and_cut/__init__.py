"""Branch and cut over the pairs of a transitive relation."""
