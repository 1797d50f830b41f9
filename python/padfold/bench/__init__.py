"""`padfold bench`: compiles a model in several ways with IREE, and races the builds."""
