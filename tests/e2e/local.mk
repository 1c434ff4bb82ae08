# The end-to-end tests; harness.h says how to write and run them. Included by tests/local.mk.

EXTRA_DIST += tests/e2e/helpers tests/e2e/packages.txt tests/e2e/packages-heavy.txt tests/e2e/run \
	tests/e2e/released tests/e2e/tools tests/container tests/vm
# By name, and by none that it shares: in the build directory, tests/e2e/npm is what has been fetched.
EXTRA_DIST += tests/e2e/npm/browse.cjs tests/e2e/npm/fetch tests/e2e/npm/make-mirror tests/e2e/npm/mcp-client.cjs

if HAVE_CRITERION
check_PROGRAMS += tests/e2e/suite tests/e2e/probe tests/e2e/porter
check_DATA = tests/e2e/installed/harness
TESTS += tests/e2e/run
endif

tests_e2e_probe_SOURCES = tests/e2e/probe.c
tests_e2e_porter_SOURCES = tests/e2e/porter.c
tests_e2e_porter_LDADD = libcore.a

tests_e2e_suite_CPPFLAGS = $(AM_CPPFLAGS) -DBUILD_DIR='"$(abs_builddir)"' -DSOURCE_DIR='"$(abs_srcdir)"' \
	-DBIN_DIR='"$(bindir)"' -DLIB_DIR='"$(libdir)"' -DINCLUDE_DIR='"$(includedir)"' -DDOC_DIR='"$(docdir)"'
tests_e2e_suite_CFLAGS = $(AM_CFLAGS) $(CRITERION_CFLAGS)
tests_e2e_suite_LDADD = libcore.a $(DEPS_LIBS) $(CRITERION_LIBS)
harness_sources = \
	tests/e2e/child.h tests/e2e/container.c tests/e2e/container.h \
	tests/e2e/harness.c tests/e2e/harness.h tests/e2e/requirements.h \
	tests/e2e/internet.c tests/e2e/internet.h \
	tests/e2e/machine.c tests/e2e/machine.h \
	tests/e2e/settings.h tests/e2e/workspace.h
tests_e2e_suite_SOURCES = $(harness_sources) tests/e2e/tiers.c \
	tests/e2e/agents.h tests/e2e/advice_test.c tests/e2e/agents_test.c \
	tests/e2e/calls_test.c \
	tests/e2e/audit_test.c \
	tests/e2e/aws_test.c tests/e2e/jwt_test.c \
	tests/e2e/backstops_test.c \
	tests/e2e/built_in_test.c \
	tests/e2e/checkpoint_test.c \
	tests/e2e/control_socket_test.c \
	tests/e2e/ci_test.c \
	tests/e2e/secrets.h \
	tests/e2e/claude_test.c \
	tests/e2e/comparison_test.c \
	tests/e2e/completion_test.c \
	tests/e2e/confinement_test.c \
	tests/e2e/stopped_init_test.c \
	tests/e2e/supervisor_memory_test.c \
	tests/e2e/debugging_test.c tests/e2e/dev_preset_test.c tests/e2e/dev_test.c \
	tests/e2e/devices_test.c \
	tests/e2e/doctor_test.c \
	tests/e2e/setup_test.c \
	tests/e2e/endurance_test.c \
	tests/e2e/explain_test.c \
	tests/e2e/files_test.c \
	tests/e2e/hardlinks_test.c \
	tests/e2e/flags_test.c \
	tests/e2e/git_config_test.c \
	tests/e2e/git_test.c \
	tests/e2e/git_work_test.c \
	tests/e2e/globs_test.c \
	tests/e2e/harness_test.c \
	tests/e2e/hook_test.c \
	tests/e2e/index_test.c \
	tests/e2e/hosts.h tests/e2e/hosts_test.c \
	tests/e2e/landlock_work_test.c \
	tests/e2e/landlock_test.c \
	tests/e2e/layers_test.c \
	tests/e2e/learn_test.c \
	tests/e2e/library_test.c \
	tests/e2e/litter_test.c \
	tests/e2e/monitor_test.c \
	tests/e2e/nesting_test.c \
	tests/e2e/network_test.c \
	tests/e2e/outside_test.c \
	tests/e2e/overlay_test.c \
	tests/e2e/company_test.c \
	tests/e2e/package_managers_test.c \
	tests/e2e/parent_proxy_test.c \
	tests/e2e/planning_test.c \
	tests/e2e/presets_test.c \
	tests/e2e/processes_test.c \
	tests/e2e/projects_test.c \
	tests/e2e/protected_test.c \
	tests/e2e/exposure_test.c \
	tests/e2e/protocol_test.c \
	tests/e2e/streams_test.c \
	tests/e2e/proxy_test.c \
	tests/e2e/real_files_test.c \
	tests/e2e/refusals_test.c \
	tests/e2e/same_results_test.c \
	tests/e2e/sessions_test.c \
	tests/e2e/resources_test.c \
	tests/e2e/requests_test.c \
	tests/e2e/secret_command_test.c \
	tests/e2e/masking_test.c tests/e2e/swapping_test.c \
	tests/e2e/claude_settings_test.c tests/e2e/srt_test.c \
	tests/e2e/ssh_test.c \
	tests/e2e/steering_test.c \
	tests/e2e/syscalls_test.c \
	tests/e2e/terminal_test.c \
	tests/e2e/timeout_test.c \
	tests/e2e/termination_test.c \
	tests/e2e/tools_test.c \
	tests/e2e/trust_test.c \
	tests/e2e/unix_sockets_test.c \
	tests/e2e/unproxied_test.c \
	tests/e2e/upgrade_test.c \
	tests/e2e/user_test.c \
	tests/e2e/leftovers_test.c \
	tests/e2e/identity_test.c \
	tests/e2e/ways.h tests/e2e/stdin_test.c \
	tests/e2e/signals_test.c \
	tests/e2e/jobserver_test.c \
	tests/e2e/planting_test.c \
	tests/e2e/setuid_test.c \
	tests/e2e/srt_peer_test.c \
	tests/e2e/toolchains_test.c \
	tests/e2e/held_test.c \
	tests/e2e/home_test.c tests/e2e/variables_test.c tests/e2e/dotenv_test.c tests/e2e/tmp_test.c \
	tests/e2e/weak_proc_test.c

# The library is tested as it is installed, by programs that are built as a user's would be.
installed = $(abs_builddir)/tests/e2e/installed
build_on_library = $(CC) -std=gnu11 -pthread -Wall -Wextra $(WERROR) $(CFLAGS) $(LDFLAGS) -o $(installed)/$$(basename $$source .c) \
	$(srcdir)/$$source $$(PKG_CONFIG_SYSROOT_DIR=$(installed) PKG_CONFIG_LIBDIR=$(installed)$(pkgconfigdir) \
	$(PKG_CONFIG) --cflags --libs cordon)

tests/e2e/installed/harness: cordon libcordon.la $(dist_examples_DATA) tests/e2e/library_user.c
	$(AM_V_GEN)$(MAKE) $(AM_MAKEFLAGS) install DESTDIR=$(installed) >tests/e2e/installed.log 2>&1 && \
	for source in tests/e2e/library_user.c contrib/examples/harness.c; do $(build_on_library) || exit; done

EXTRA_DIST += tests/e2e/npm/schema-keys.cjs
EXTRA_DIST += tests/e2e/library_user.c tests/e2e/meddler.c tests/e2e/resolver_module.c
CLEANFILES += tests/e2e/installed.log

clean-local:
	rm -rf tests/e2e/installed
