# The test programs. Included by Makefile.am.
