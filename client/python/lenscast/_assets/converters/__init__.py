"""Glue to the libraries that turn other formats into ones that the importer reads."""
