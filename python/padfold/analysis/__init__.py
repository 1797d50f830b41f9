"""Questions about the IR that several passes ask. Each is answered here, once."""
