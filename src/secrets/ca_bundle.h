/*
 * The CAs that are trusted where TLS is terminated: by the command, which must also trust the run's own CA,
 * and by the proxy. The run's CA is made after init has been cloned, so that init never has its key. The
 * command's files are therefore in memory that the two share, and are filled in before init proceeds.
 */
#pragma once

#include "base/buffer.h"
#include "plan/plan.h"

#define ROOTS_BUNDLE "/dev/cordon/ca-bundle.pem"
#define ROOTS_EXTRA "/dev/cordon/ca-extra.pem" /* without the system's */
#define ROOTS_FOR_JAVA "/dev/cordon/ca-bundle.jks"

struct roots {
        struct root_files *files; /* NULL if no TLS is terminated */
        unsigned count;           /* of the certificates in them */
        /* The proxy's trust anchors: PEM, and a colon-separated list of OpenSSL's hashed directories. */
        struct buffer certificates, directories;
        struct buffer for_command; /* more PEM, which the proxy doesn't trust */
        int system;                /* the system's bundle, if positive; see roots_defer() */
};

/* The variables that name a bundle, then NULL. From ONLY_IF_SET on, one that is unset stays so. */
extern const char *const bundle_variables[];
enum {
        ONLY_IF_SET = 10
};

int roots_is_system_bundle(const char *path, struct error *error) must_use;

/* Adds the files' mounts to the plan. */
int roots_plan(struct roots *roots, struct plan *plan, struct error *error);
/* Fills in all but the run's certificate. It changes nothing but `roots`, so it may run on another thread. */
int roots_gather(struct roots *roots, const struct plan *plan, struct error *error);
/* Then adds that certificate, which is in PEM. */
int roots_complete(struct roots *roots, const struct buffer *own, struct error *error);
/*
 * Replaces those two where no TLS is terminated. It reads the caller's CAs now, before the command can change
 * them. Few runs need the system's, so it only opens that file, which it could not do once confined.
 */
int roots_defer(struct roots *roots, const struct plan *plan, struct error *error);
int roots_read_deferred(struct roots *roots, struct error *error);
void roots_free(struct roots *roots);
