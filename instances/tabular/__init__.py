"""Parse bytes and data frames into columns, infer the columns' types, and encode tables."""
