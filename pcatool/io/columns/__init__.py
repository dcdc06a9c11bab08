"""Which columns are features, labels or neither."""
