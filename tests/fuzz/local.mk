# The fuzz targets. Included by tests/local.mk.
