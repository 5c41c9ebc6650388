"""The answers of an orders problem: one protocol, and a module per storage form."""
