"""The compiled searches and sums over classes. They see only arrays."""
