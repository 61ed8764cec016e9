"""Finding plugins, and running users' files."""

# Pickled models name these two at this path.
from svmstruct.loading.plugins import Plugin as Plugin
from svmstruct.loading.source_files import import_file as import_file
