"""One small reader and writer for each kind of file. They know nothing of what the fields mean."""
