"""The built-in rewrites, a folder per pass and a file per rewrite."""
