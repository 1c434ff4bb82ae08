/* Turns one text that holds secrets into what the command is shown, and keeps the real values. */
#pragma once

#include "secrets/masks.h"
#include "secrets/secret_scan.h"

enum {
        MAX_MASKED_SIZE = 1 << 20
};

enum text_format {
        FORMAT_UNKNOWN, /* all of it is the secret */
        FORMAT_SETTINGS,
        FORMAT_GIT_CONFIG
};

struct masker {
        struct masks *masks;
        struct plan *plan;
        struct policy *policy;
        const struct rule *rule; /* the one being applied */
        void *sources;           /* a tsearch(3) tree of the first rule for each variable or file */
        size_t includes;         /* how many of git's includes have been followed */
        enum text_format format; /* of `text` */
        secret_matches matches;
        struct buffer text, shown;
        struct error *error;
};

/* Builds `shown` from `text`, by the current rule. Returns whether it may be shown, or fails. */
int masker_mask_text(struct masker *masker);
/* Its last step: replaces each match by its fake token, or by nothing. */
int masker_replace_matches(struct masker *masker);
/*
 * For a rule whose secret is absent: the command gets no value, but the rule's hosts stay as restricted as
 * with one.
 */
int masker_keep_guard(struct masker *masker);
/* Wipes the text, because init will be a copy of this process. */
void masker_forget(struct masker *masker);
int masker_warn(struct masker *masker, const char *problem);

/* Makes `rule` the current rule while `take` runs. */
int masker_take_rule(struct masker *masker, const struct rule *rule, int (*take)(struct masker *));
/* Reads a file into `text`. */
int masker_read(struct masker *masker, const char *path);
/* A new firm rule about a path, with the current rule's origin; NULL if out of memory. */
const struct rule *masker_derive_rule(struct masker *masker, enum setting_id setting, const char *path);
int masker_hide(struct masker *masker, const char *path);
/* Has `shown` replace the file at a canonical path. */
int masker_add_file(struct masker *masker, const char *path);

/* Without a byte order mark, and the spaces and line ends around it. */
struct span masker_trim(struct span value);
/* Whether two rules pick the same secrets out of a text. */
bool masker_masks_alike(const struct rule *rule, const struct rule *other);
/* Orders two rules by the variable or file that they name. */
int masker_compare_sources(const void *first, const void *second);
/* The format that a file's name implies. */
enum text_format masker_format_of(const char *path);
/* Adds the secrets in `text` to `matches`. */
int masker_find_in_settings(struct masker *masker, const char *path);
