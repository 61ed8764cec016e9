"""Examples in shards that stay with their hosts. docs/mathematics.md has the method."""
