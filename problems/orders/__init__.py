"""k-orders: linear orders for paired comparisons."""
