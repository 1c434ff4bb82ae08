# The fuzz targets. `make check` replays their corpora; tests/fuzz/fuzz looks for more.
# Included by tests/local.mk.

EXTRA_DIST += tests/fuzz/corpus tests/fuzz/fuzz tests/fuzz/run
TESTS += tests/fuzz/run
check_PROGRAMS += \
	tests/fuzz/dns tests/fuzz/hello tests/fuzz/http tests/fuzz/ini tests/fuzz/json tests/fuzz/socks \
	tests/fuzz/protocol tests/fuzz/request tests/fuzz/shell

fuzz_common = tests/fuzz/fuzz.h tests/fuzz/invariants.c tests/fuzz/replay.c

tests_fuzz_dns_SOURCES = tests/fuzz/dns_fuzz.c $(fuzz_common)
tests_fuzz_dns_LDADD = libcore.a $(DEPS_LIBS)

tests_fuzz_hello_SOURCES = tests/fuzz/hello_fuzz.c $(fuzz_common)
tests_fuzz_hello_LDADD = libcore.a $(DEPS_LIBS)

tests_fuzz_http_SOURCES = tests/fuzz/http_fuzz.c $(fuzz_common)
tests_fuzz_http_LDADD = libcore.a $(DEPS_LIBS)

tests_fuzz_ini_SOURCES = tests/fuzz/ini_fuzz.c $(fuzz_common)
tests_fuzz_ini_LDADD = libcore.a $(DEPS_LIBS)

tests_fuzz_json_SOURCES = tests/fuzz/json_fuzz.c $(fuzz_common)
tests_fuzz_json_LDADD = libcore.a $(DEPS_LIBS)

tests_fuzz_protocol_SOURCES = tests/fuzz/protocol_fuzz.c $(fuzz_common)
tests_fuzz_protocol_LDADD = libcore.a $(DEPS_LIBS)

tests_fuzz_request_SOURCES = tests/fuzz/request_fuzz.c $(fuzz_common)
tests_fuzz_request_LDADD = libcore.a $(DEPS_LIBS)

tests_fuzz_shell_SOURCES = tests/fuzz/shell_fuzz.c $(fuzz_common)
tests_fuzz_shell_LDADD = libcore.a $(DEPS_LIBS)

tests_fuzz_socks_SOURCES = tests/fuzz/socks_fuzz.c $(fuzz_common)
tests_fuzz_socks_LDADD = libcore.a $(DEPS_LIBS)
