# Included by Makefile.am.

libcore_a_SOURCES += \
	src/secrets/blanks.c src/secrets/blanks.h \
	src/secrets/ca_bundle.c src/secrets/ca_bundle.h \
	src/secrets/dotenv.c src/secrets/dotenv.h \
	src/secrets/extract.c src/secrets/extract.h \
	src/secrets/forget.c src/secrets/forget.h \
	src/secrets/guess.c src/secrets/guess.h \
	src/secrets/host_command.c src/secrets/host_command_vet.c src/secrets/host_command.h \
	src/secrets/jwt.c src/secrets/jwt.h \
	src/secrets/masker.c src/secrets/masker.h \
	src/secrets/masks.c src/secrets/masks.h \
	src/secrets/pem.c src/secrets/pem.h \
	src/secrets/project_scan.c src/secrets/project_scan.h \
	src/secrets/screen.c src/secrets/screen.h \
	src/secrets/secret_scan.c src/secrets/secret_scan.h \
	src/secrets/secret_store.c src/secrets/secret_store.h \
	src/secrets/sources.c src/secrets/sources.h \
	src/secrets/stubs.c src/secrets/stubs.h \
	src/secrets/tracked.c src/secrets/tracked.h
