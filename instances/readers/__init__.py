"""A module per input layout. Each implements `protocol.Reader`."""
