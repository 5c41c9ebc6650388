"""The findings and the report of `relagg rank` and `relagg orders`."""
