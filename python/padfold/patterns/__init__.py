"""The built-in rewrites, a file each."""
