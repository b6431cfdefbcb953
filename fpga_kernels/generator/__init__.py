"""Derives source files and tables from engine.toml."""
