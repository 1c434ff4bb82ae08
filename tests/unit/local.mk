# The unit tests. Included by tests/local.mk.
