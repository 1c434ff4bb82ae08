#include "secrets/ca_bundle.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/timespec.h"
#include "policy/request.h"
#include "secrets/pem.h"

enum {
        MAX_BUNDLE_SIZE = 4 << 20
};

enum root_file {
        BUNDLE,
        EXTRA,
        FOR_JAVA,
        FILE_COUNT
};

struct root_files {
        struct span spans[FILE_COUNT];
        char bytes[FILE_COUNT][MAX_BUNDLE_SIZE];
};

static const char *const paths[FILE_COUNT] = { ROOTS_BUNDLE, ROOTS_EXTRA, ROOTS_FOR_JAVA };

/* clang-format off */
const char *const bundle_variables[] = {
        "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO",
        "AWS_CA_BUNDLE", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "NIX_SSL_CERT_FILE", "DENO_CERT",
        [ONLY_IF_SET] = "npm_config_cafile", "NPM_CONFIG_CAFILE", "NODE_EXTRA_CA_CERTS",
        "YARN_HTTPS_CA_FILE_PATH", "YARN_CA_FILE_PATH", NULL,
};
/* clang-format on */

/* `path` is empty if there is none. */
static int find_system_bundle(char *path, struct error *error)
{
        static const char *const usual[] = { "/etc/ssl/certs/ca-certificates.crt",
                                             "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                             "/etc/ssl/cert.pem" };

        array_each(each, usual)
                if (FOUND(probe(realpath(*each, path), error)))
                        return true;
        path[0] = '\0';
        return false;
}

int roots_is_system_bundle(const char *path, struct error *error)
{
        char system[PATH_MAX];

        return FOUND(find_system_bundle(system, error)) && FOUND(probe_same(path, system, error));
}

/* The files are filled from the back, since the run's certificate comes first in them and is made last. */
static int put_in_front(struct roots *roots, enum root_file file, const struct buffer *content,
                        struct error *error)
{
        struct span bytes = buffer_span(content), *kept = &roots->files->spans[file];

        if (content->failed || bytes.length > MAX_BUNDLE_SIZE - kept->length)
                return fail(error, EFBIG, "the trusted certificates come to more than the limit of 4 MiB");
        kept->length += bytes.length;
        kept->data =
                memcpy(roots->files->bytes[file] + MAX_BUNDLE_SIZE - kept->length, bytes.data, bytes.length);
        return 0;
}

static int add_mount(struct plan *plan, const char *path, const struct span *bytes, struct error *error)
{
        struct mount mount = { .path = arena_string(&plan->arena, path),
                               .kind = MOUNT_TEXT,
                               .access = ACCESS_READ,
                               .bytes = bytes };

        return !mount.path || vector_push(&plan->view.mounts, mount) < 0 ? fail_memory(error) : 0;
}

int roots_plan(struct roots *roots, struct plan *plan, struct error *error)
{
        const char *inherited = getenv(bundle_variables[0]);
        bool terminates = policy_terminates_tls(plan->policy);
        char system[PATH_MAX];

        /* Inside another cordon, the variables name its files, which a /dev of our own would lack. */
        if (!terminates && (!inherited || strcmp(inherited, ROOTS_BUNDLE) != 0))
                return 0;

        void *shared = mmap(NULL, sizeof(*roots->files), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (shared == MAP_FAILED)
                return fail_memory(error);
        roots->files = shared;
        for (enum root_file file = 0; file < FILE_COUNT; file++) {
                scoped_buffer outer = { 0 };

                if (!terminates)
                        TRY(probe_read(&outer, paths[file], MAX_BUNDLE_SIZE, error));
                TRY(put_in_front(roots, file, &outer, error));
                TRY(add_mount(plan, paths[file], &roots->files->spans[file], error));
        }
        /* For programs that read none of the variables. */
        if (terminates && FOUND(find_system_bundle(system, error)) &&
            plan_decide(plan, system).access >= ACCESS_READ)
                return add_mount(plan, system, &roots->files->spans[BUNDLE], error);
        return 0;
}

/* Only the certificates: a file may hold a key too. One that can't be read adds nothing. */
static int add_certificates(struct buffer *out, const char *path, struct error *error)
{
        scoped_buffer file = { 0 };

        if (FOUND(probe_read(&file, path, MAX_BUNDLE_SIZE, error)))
                pem_copy_certificates(out, buffer_span(&file));
        return 0;
}

static void add_number(struct buffer *out, uint64_t number, unsigned width)
{
        while (width--)
                buffer_add(out, &(uint8_t){ (uint8_t)(number >> 8 * width) }, 1);
}

static void add_counted(struct buffer *out, struct span bytes, unsigned width)
{
        add_number(out, bytes.length, width);
        buffer_add_span(out, bytes);
}

/* Java reads no PEM. These are the entries of a JKS key store. */
static void write_entries(struct buffer *out, struct span bundle, unsigned *count)
{
        enum {
                TRUSTED_CERTIFICATE = 2
        };
        scoped_buffer der = { 0 };
        char alias[16];

        while (pem_take_certificate(&bundle, &der)) {
                snprintf(alias, sizeof(alias), "%u", (*count)++);
                add_number(out, TRUSTED_CERTIFICATE, 4);
                add_counted(out, span_of(alias), 2);
                add_number(out, 0, 8); /* when it was added */
                add_counted(out, span_of("X.509"), 2);
                add_counted(out, buffer_span(&der), 4);
        }
        out->failed |= der.failed;
}

static int add_to_files(struct roots *roots, const struct buffer *certificates, bool is_extra,
                        struct error *error)
{
        scoped_buffer entries = { 0 };

        write_entries(&entries, buffer_span(certificates), &roots->count);
        if (is_extra)
                TRY(put_in_front(roots, EXTRA, certificates, error));
        TRY(put_in_front(roots, BUNDLE, certificates, error));
        return put_in_front(roots, FOR_JAVA, &entries, error);
}

/* OpenSSL reads a CA directory only when it verifies a server, so skip one that the command can write. */
static int add_directory(struct roots *roots, const struct plan *plan, struct span name, struct error *error)
{
        char named[PATH_MAX], path[PATH_MAX];

        if (!span_to_string(name, named, sizeof(named)) || !FOUND(probe(realpath(named, path), error)) ||
            plan_decide(plan, path).access == ACCESS_WRITE)
                return false;

        scoped_dir listing = NULL;
        TRY(probe_list(path, &listing, error));
        for (const struct dirent *entry; FOUND(probe_next(listing, &entry, error));)
                if (strlen(entry->d_name) == strlen("01234567.0") && !strcmp(entry->d_name + 8, ".0")) {
                        buffer_printf(&roots->directories, "%s:", path);
                        return true;
                }
        return false;
}

/* Whatever the caller's own programs trust besides the system's roots. */
static int add_callers(struct roots *roots, const struct plan *plan, const char *system, struct error *error)
{
        const char *directories = getenv("SSL_CERT_DIR");
        struct span rest = span_of(directories ? directories : ""), directory;

        for (const char *const *name = bundle_variables; *name; name++) {
                const char *path = getenv(*name);
                bool is_new = path && !FOUND(probe_same(path, system, error));

                for (const char *const *earlier = bundle_variables; is_new && earlier < name; earlier++) {
                        const char *other = getenv(*earlier);

                        is_new = !other || !FOUND(probe_same(path, other, error));
                }
                if (is_new)
                        TRY(add_certificates(&roots->certificates, path, error));
        }
        while (span_take_item(&rest, ':', &directory))
                TRY(add_directory(roots, plan, directory, error));
        return 0;
}

/*
 * OpenSSL takes some 50 ms to read the system's bundle, and none to find one root in a directory. But a
 * bundle that is newer than the directory has been appended to, and may have roots that the directory lacks.
 */
static int add_system_directory(struct roots *roots, const struct plan *plan, const char *bundle,
                                struct error *error)
{
        static const char path[] = "/etc/ssl/certs";
        struct stat directory, file;

        return FOUND(add_directory(roots, plan, span_of(path), error)) &&
               FOUND(probe_stat(path, &directory, error)) && FOUND(probe_stat(bundle, &file, error)) &&
               !timespec_before(directory.st_mtim, file.st_mtim);
}

int roots_gather(struct roots *roots, const struct plan *plan, struct error *error)
{
        scoped_buffer digest = { 0 };
        scoped_buffer usual = { 0 };
        scoped_buffer extra = { 0 };
        char system[PATH_MAX];

        /* Java's file ends in a digest, which it checks only if it is given a password. */
        buffer_add(&digest, (char[20]){ 0 }, 20);
        TRY(put_in_front(roots, FOR_JAVA, &digest, error));

        TRY(find_system_bundle(system, error));
        TRY(add_certificates(&usual, system, error));
        TRY(add_to_files(roots, &usual, false, error));

        TRY(add_callers(roots, plan, system, error));
        buffer_add_span(&extra, buffer_span(&roots->certificates));
        buffer_add_span(&extra, buffer_span(&roots->for_command));
        extra.failed |= roots->for_command.failed;
        policy_each(rule, plan->policy->rules[TLS_EXTRA_CA])
                TRY(add_certificates(&extra, rule->text, error));
        TRY(add_to_files(roots, &extra, true, error));

        if (!FOUND(add_system_directory(roots, plan, system, error)))
                buffer_add_span(&roots->certificates, buffer_span(&usual));
        return roots->certificates.failed || !buffer_string(&roots->directories) ? fail_memory(error) : 0;
}

int roots_defer(struct roots *roots, const struct plan *plan, struct error *error)
{
        char system[PATH_MAX];

        TRY(find_system_bundle(system, error));
        TRY(add_callers(roots, plan, system, error));
        roots->system = open(system, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        TRY(probe(roots->system >= 0, error));
        return roots->certificates.failed || !buffer_string(&roots->directories) ? fail_memory(error) : 0;
}

int roots_read_deferred(struct roots *roots, struct error *error)
{
        scoped_buffer file = { 0 };

        if (roots->system <= 0)
                return 0;

        int outcome = lseek(roots->system, 0, SEEK_SET) < 0
                              ? -errno
                              : buffer_read_all(&file, roots->system, MAX_BUNDLE_SIZE);
        if (outcome < 0)
                return fail(error, -outcome, "cannot read the system's root certificates: %s",
                            strerror(-outcome));
        pem_copy_certificates(&roots->certificates, buffer_span(&file));
        if (roots->certificates.failed)
                return fail_memory(error);
        close_fd(&roots->system);
        return 0;
}

int roots_complete(struct roots *roots, const struct buffer *own, struct error *error)
{
        enum {
                FORMAT = 2
        };
        scoped_buffer header = { 0 };

        TRY(add_to_files(roots, own, true, error));
        add_number(&header, 0xfeedfeed, 4);
        add_number(&header, FORMAT, 4);
        add_number(&header, roots->count, 4);
        return put_in_front(roots, FOR_JAVA, &header, error);
}

void roots_free(struct roots *roots)
{
        if (roots->files)
                munmap(roots->files, sizeof(*roots->files));
        buffer_free(&roots->certificates);
        buffer_free(&roots->directories);
        buffer_free(&roots->for_command);
        if (roots->system > 0)
                close_fd(&roots->system);
}
