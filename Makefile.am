AM_CPPFLAGS = -include config.h -I$(srcdir)/src -I$(srcdir)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-missing-field-initializers -fstack-protector-strong $(WERROR) $(DEPS_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,relro -Wl,-z,now

EXTRA_DIST = README.md
CLEANFILES =

# Everything below the command line, so that the unit tests can link it too.
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES = \
	src/base/error.c

include tests/local.mk
