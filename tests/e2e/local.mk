# The end-to-end tests; harness.h says how to write and run them. Included by tests/local.mk.

EXTRA_DIST += tests/e2e/helpers tests/e2e/npm tests/e2e/packages.txt tests/e2e/run tests/container tests/vm

if HAVE_CRITERION
check_PROGRAMS += tests/e2e/suite tests/e2e/probe tests/e2e/porter
TESTS += tests/e2e/run
endif

tests_e2e_probe_SOURCES = tests/e2e/probe.c
tests_e2e_porter_SOURCES = tests/e2e/porter.c
tests_e2e_porter_LDADD = libcore.a

tests_e2e_suite_CPPFLAGS = $(AM_CPPFLAGS) -DBUILD_DIR='"$(abs_builddir)"' -DSOURCE_DIR='"$(abs_srcdir)"'
tests_e2e_suite_CFLAGS = $(AM_CFLAGS) $(CRITERION_CFLAGS)
tests_e2e_suite_LDADD = libcore.a $(DEPS_LIBS) $(CRITERION_LIBS)
tests_e2e_suite_SOURCES = \
	tests/e2e/child.h tests/e2e/container.c tests/e2e/container.h \
	tests/e2e/harness.c tests/e2e/harness.h \
	tests/e2e/internet.c tests/e2e/internet.h \
	tests/e2e/machine.c tests/e2e/machine.h \
	tests/e2e/settings.h tests/e2e/workspace.h \
	tests/e2e/agents.h tests/e2e/agents_test.c \
	tests/e2e/ci_test.c \
	tests/e2e/claude_test.c \
	tests/e2e/completion_test.c \
	tests/e2e/doctor_test.c \
	tests/e2e/explain_test.c \
	tests/e2e/files_test.c \
	tests/e2e/flags_test.c \
	tests/e2e/git_test.c \
	tests/e2e/globs_test.c \
	tests/e2e/harness_test.c \
	tests/e2e/hook_test.c \
	tests/e2e/layers_test.c \
	tests/e2e/learn_test.c \
	tests/e2e/litter_test.c \
	tests/e2e/nesting_test.c \
	tests/e2e/network_test.c \
	tests/e2e/outside_test.c \
	tests/e2e/parent_proxy_test.c \
	tests/e2e/presets_test.c \
	tests/e2e/processes_test.c \
	tests/e2e/protected_test.c \
	tests/e2e/proxy_test.c \
	tests/e2e/real_files_test.c \
	tests/e2e/refusals_test.c \
	tests/e2e/srt_test.c \
	tests/e2e/steering_test.c \
	tests/e2e/syscalls_test.c \
	tests/e2e/terminal_test.c \
	tests/e2e/timeout_test.c \
	tests/e2e/tools_test.c \
	tests/e2e/trust_test.c \
	tests/e2e/unix_sockets_test.c \
	tests/e2e/unproxied_test.c \
	tests/e2e/weak_proc_test.c
