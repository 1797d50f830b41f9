"""`--pack-matmuls`: its targets, layouts and rewrites."""
