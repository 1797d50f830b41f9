"""The pattern interface, and the driver that applies patterns."""
