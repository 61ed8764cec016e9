"""Tables, dates and documents, for every plugin that classifies records."""
