"""The numba decorators, their on-disk cache, and the primitives that kernels share."""
