"""`fit`, its result, and the parts that all its methods share. The methods are in `smoothness` and `optimisers`."""
