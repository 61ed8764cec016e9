"""The searches over one sentence. They see only score arrays and the tables of a grammar."""
