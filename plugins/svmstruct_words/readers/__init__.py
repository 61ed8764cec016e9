"""Files to sentences, and tagged sentences back to text."""
