# The test programs. Included by Makefile.am.

check_PROGRAMS =
TESTS =

include tests/unit/local.mk
include tests/fuzz/local.mk
