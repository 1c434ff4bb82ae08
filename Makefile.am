AM_CPPFLAGS = -include config.h -I$(srcdir)/src -I$(srcdir)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-missing-field-initializers -fstack-protector-strong $(HARDENING) \
	$(WERROR) $(DEPS_CFLAGS)
AM_LDFLAGS = -pie -Wl,--as-needed -Wl,-z,relro -Wl,-z,now
ARFLAGS = cr
ACLOCAL_AMFLAGS = -I build-aux/m4

bin_PROGRAMS = cordon
cordon_LDADD = libcore.a $(DEPS_LIBS)
cordon_SOURCES = \
	src/cli/advice.c src/cli/advice.h \
	src/cli/attendant.c src/cli/attendant.h \
	src/cli/doctor.c src/cli/doctor.h \
	src/cli/first.c src/cli/first.h \
	src/cli/flags.c src/cli/flags.h \
	src/cli/help.c src/cli/help.h \
	src/cli/hook.c src/cli/hook.h \
	src/cli/learn.c src/cli/learn.h \
	src/cli/main.c \
	src/cli/outside.c src/cli/outside.h \
	src/cli/print.c src/cli/print.h \
	src/cli/prompt.c src/cli/prompt.h \
	src/cli/serve.c src/cli/serve.h \
	src/cli/sessions.c src/cli/sessions.h \
	src/cli/show.c src/cli/show.h \
	src/cli/summary.c src/cli/summary.h \
	src/cli/survey.c src/cli/survey.h

# Everything below the command line, so that the unit tests can link it too.
noinst_LIBRARIES = libcore.a
nodist_libcore_a_SOURCES = generated/embedded.c generated/filters.c
libcore_a_SOURCES = \
	seccomp/filter.c seccomp/filter.h \
	src/base/address.c src/base/address.h \
	src/base/bailout.c src/base/bailout.h \
	src/base/base64.c src/base/base64.h \
	src/base/buffer.c src/base/buffer.h \
	src/base/error.c src/base/error.h \
	src/base/kernel.h \
	src/base/library.c src/base/library.h \
	src/base/list.c src/base/list.h \
	src/base/loop.c src/base/loop.h \
	src/base/memory.c src/base/memory.h \
	src/base/order.c src/base/order.h \
	src/base/packet.c src/base/packet.h \
	src/base/path.c src/base/path.h \
	src/base/powers.c src/base/powers.h \
	src/base/proc.c src/base/proc.h \
	src/base/process.c src/base/process.h \
	src/base/scoped.h \
	src/base/shortage.c src/base/shortage.h \
	src/base/span.c src/base/span.h \
	src/base/text.c src/base/text.h \
	src/base/thread.c src/base/thread.h \
	src/base/variables.c src/base/variables.h \
	src/plan/aliases.c src/plan/aliases.h \
	src/plan/audit.c src/plan/audit.h \
	src/plan/devices.c src/plan/devices.h \
	src/plan/entrances.c src/plan/entrances.h \
	src/plan/environment.c src/plan/environment.h \
	src/plan/etc.c src/plan/etc.h \
	src/plan/finds.c src/plan/finds.h \
	src/plan/git.c src/plan/git.h \
	src/plan/gitindex.c src/plan/gitindex.h \
	src/plan/glob.c src/plan/glob.h \
	src/plan/grants.c src/plan/grants.h \
	src/plan/journal.c src/plan/journal.h \
	src/plan/masker.c src/plan/masker.h \
	src/plan/masks.c src/plan/masks.h \
	src/plan/mounts.c src/plan/mounts.h \
	src/plan/placeholder.c src/plan/placeholder.h \
	src/plan/plan.c src/plan/plan.h \
	src/plan/prepare.c src/plan/prepare.h \
	src/plan/protect.c src/plan/protect.h \
	src/plan/resolve.c src/plan/resolve.h \
	src/plan/roots.c src/plan/roots.h \
	src/plan/scratch.c src/plan/scratch.h \
	src/plan/snapshot.c src/plan/snapshot.h \
	src/plan/ssh.c src/plan/ssh.h \
	src/plan/survey.c src/plan/survey.h \
	src/plan/system.c src/plan/system.h \
	src/plan/table.c src/plan/table.h \
	src/plan/vault.c src/plan/vault.h \
	src/plan/workspace.c src/plan/workspace.h \
	src/policy/access.c src/policy/access.h \
	src/policy/amount.c src/policy/amount.h \
	src/policy/claude.c src/policy/claude.h \
	src/policy/commands.c src/policy/commands.h \
	src/policy/embedded.h \
	src/policy/files.c src/policy/files.h \
	src/policy/gitconfig.c src/policy/gitconfig.h \
	src/policy/host.c src/policy/host.h \
	src/policy/ini.c src/policy/ini.h \
	src/policy/json.c src/policy/json.h \
	src/policy/load.c src/policy/load.h \
	src/policy/network.c src/policy/network.h \
	src/policy/place.c src/policy/place.h \
	src/policy/policy.c src/policy/policy.h \
	src/policy/request.c src/policy/request.h \
	src/policy/secret.c src/policy/secret.h \
	src/policy/settings.c src/policy/settings.h \
	src/policy/shell.c src/policy/shell.h \
	src/policy/srt.c src/policy/srt.h \
	src/policy/srt_entries.c src/policy/srt_entries.h \
	src/policy/trust.c src/policy/trust.h \
	src/policy/urlpath.c src/policy/urlpath.h \
	src/policy/user.c src/policy/user.h \
	src/policy/value.c src/policy/value.h \
	src/protocol/wire.c src/protocol/wire.h \
	src/proxy/answers.c src/proxy/answers.h \
	src/proxy/authority.c src/proxy/authority.h \
	src/proxy/connection.c src/proxy/connection.h \
	src/proxy/dial.c src/proxy/dial.h \
	src/proxy/disguise.c src/proxy/disguise.h \
	src/proxy/dns.c src/proxy/dns.h \
	src/proxy/echoes.c src/proxy/echoes.h \
	src/proxy/fieldname.c src/proxy/fieldname.h \
	src/proxy/filter.c src/proxy/filter.h \
	src/proxy/forward.c \
	src/proxy/greeting.c \
	src/proxy/hello.c src/proxy/hello.h \
	src/proxy/http.c src/proxy/http.h \
	src/proxy/inspect.c src/proxy/inspect.h \
	src/proxy/interfaces.c src/proxy/interfaces.h \
	src/proxy/names.c src/proxy/names.h \
	src/proxy/openssl.h \
	src/proxy/parent.c src/proxy/parent.h \
	src/proxy/parse.h \
	src/proxy/proxy.c src/proxy/proxy.h \
	src/proxy/relay.c src/proxy/relay.h \
	src/proxy/resolver.c src/proxy/resolver.h \
	src/proxy/socks.c src/proxy/socks.h \
	src/proxy/state.h \
	src/proxy/stream.c src/proxy/stream.h \
	src/proxy/terminate.c \
	src/proxy/tls.c src/proxy/tls.h \
	src/proxy/tunnel.c \
	src/sandbox/call.c src/sandbox/call.h \
	src/sandbox/command.c src/sandbox/command.h \
	src/sandbox/cover.c src/sandbox/cover.h \
	src/sandbox/descriptors.c src/sandbox/descriptors.h \
	src/sandbox/diagnose.c src/sandbox/diagnose.h \
	src/sandbox/errand.c src/sandbox/errand.h \
	src/sandbox/fallback.c src/sandbox/fallback.h \
	src/sandbox/feed.c src/sandbox/feed.h \
	src/sandbox/gitsave.c src/sandbox/gitsave.h \
	src/sandbox/ids.c src/sandbox/ids.h \
	src/sandbox/init.c src/sandbox/init.h \
	src/sandbox/kin.c src/sandbox/kin.h \
	src/sandbox/landlock.c src/sandbox/landlock.h \
	src/sandbox/launch.c src/sandbox/launch.h \
	src/sandbox/level.c src/sandbox/level.h \
	src/sandbox/listing.c src/sandbox/listing.h \
	src/sandbox/members.c src/sandbox/members.h \
	src/sandbox/network.c src/sandbox/network.h \
	src/sandbox/notify.c src/sandbox/notify.h \
	src/sandbox/observe.c src/sandbox/observe.h \
	src/sandbox/overlay.c src/sandbox/overlay.h \
	src/sandbox/requests.c src/sandbox/requests.h \
	src/sandbox/ruleset.c src/sandbox/ruleset.h \
	src/sandbox/runner.c src/sandbox/runner.h \
	src/sandbox/sandbox.c src/sandbox/sandbox.h \
	src/sandbox/sockets.c src/sandbox/sockets.h \
	src/sandbox/startup.c src/sandbox/startup.h \
	src/sandbox/tcptable.c src/sandbox/tcptable.h \
	src/sandbox/tree.c src/sandbox/tree.h \
	src/sandbox/unix.c src/sandbox/unix.h \
	src/sandbox/view.c src/sandbox/view.h \
	src/supervisor/cgroup.c src/supervisor/cgroup.h \
	src/supervisor/changes.c src/supervisor/changes.h \
	src/supervisor/confine.c src/supervisor/confine.h \
	src/supervisor/console.c src/supervisor/console.h \
	src/supervisor/control.c src/supervisor/control.h \
	src/supervisor/domains.c src/supervisor/domains.h \
	src/supervisor/events.c src/supervisor/events.h \
	src/supervisor/exclusion.c src/supervisor/exclusion.h \
	src/supervisor/formats.c src/supervisor/formats.h \
	src/supervisor/gate.c src/supervisor/gate.h \
	src/supervisor/gateway.c src/supervisor/gateway.h \
	src/supervisor/inquiry.c src/supervisor/inquiry.h \
	src/supervisor/join.c src/supervisor/join.h \
	src/supervisor/limits.c src/supervisor/limits.h \
	src/supervisor/npm.c src/supervisor/npm.h \
	src/supervisor/order.c src/supervisor/order.h \
	src/supervisor/registries.c src/supervisor/registries.h \
	src/supervisor/remotes.c src/supervisor/remotes.h \
	src/supervisor/resident.c src/supervisor/resident.h \
	src/supervisor/run.c src/supervisor/run.h \
	src/supervisor/self.c src/supervisor/self.h \
	src/supervisor/session.c src/supervisor/session.h \
	src/supervisor/signals.c src/supervisor/signals.h \
	src/supervisor/terminal.c src/supervisor/terminal.h \
	src/supervisor/tools.c src/supervisor/tools.h \
	src/supervisor/usher.c src/supervisor/usher.h

embedded = \
	src/policy/layers/base.ini \
	src/policy/layers/home.ini \
	src/policy/layers/protected.ini \
	src/policy/layers/secrets.ini \
	src/policy/layers/srt.ini \
	src/policy/layers/tmp.ini \
	src/policy/layers/workdir.ini \
	src/policy/layers/workspace.ini \
	src/policy/presets/claude.ini \
	src/policy/presets/codex.ini \
	src/policy/presets/git.ini \
	src/policy/presets/github.ini \
	src/policy/presets/go.ini \
	src/policy/presets/gpu.ini \
	src/policy/presets/java.ini \
	src/policy/presets/node.ini \
	src/policy/presets/python.ini \
	src/policy/presets/rust.ini

generated/embedded.c: src/policy/embed.sh $(embedded) Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && (cd $(srcdir) && src/policy/embed.sh $(embedded)) >$@.tmp && mv $@.tmp $@

COMPILE_FOR_BUILD = $(CC_FOR_BUILD) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-missing-field-initializers \
	$(WERROR) -I$(srcdir)/src -I$(srcdir) $(CFLAGS_FOR_BUILD)

filter_compiler = seccomp/compile.c seccomp/rules.c seccomp/rules.h seccomp/filter.h

generated/filters.c: $(filter_compiler)
	$(AM_V_GEN)$(MKDIR_P) generated && \
	$(COMPILE_FOR_BUILD) -o generated/compile $(srcdir)/seccomp/compile.c $(srcdir)/seccomp/rules.c $(SECCOMP_FLAGS) && \
	generated/compile >$@.tmp && mv $@.tmp $@

dist_man_MANS = docs/cordon.1 docs/cordon.ini.5
dist_doc_DATA = \
	README.md \
	docs/agents.md \
	docs/architecture.md \
	docs/containers.md \
	docs/credentials.md \
	docs/hosts.md \
	docs/install.md \
	docs/landlock.md \
	docs/limits.md \
	docs/network.md \
	docs/overlays.md \
	docs/performance.md \
	docs/presets.md \
	docs/protocol.md \
	docs/refusals.md \
	docs/security.md \
	docs/sessions.md \
	docs/srt.md \
	docs/testing.md \
	docs/workspace.md

EXTRA_DIST = .clang-format .clang-tidy contrib src/policy/embed.sh $(embedded) $(filter_compiler)
CLEANFILES = generated/embedded.c generated/filters.c generated/compile

if INSTALL_SRT
install-exec-hook:
	cd $(DESTDIR)$(bindir) && rm -f srt && $(LN_S) cordon srt

uninstall-hook:
	rm -f $(DESTDIR)$(bindir)/srt
endif

include src/lib/local.mk
include contrib/local.mk
include tests/local.mk
