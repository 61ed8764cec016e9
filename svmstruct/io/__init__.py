"""Files: text, SVMlight, archives, atomic writes and escaping."""
