"""What the packing patterns share: targets, products and the layouts of tiles."""
