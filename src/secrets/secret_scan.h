/* Finds the secrets in a text that also holds other things, by knowing its format. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/span.h"

/* `value` and `blank` point into the text. */
struct secret_match {
        struct span value;
        struct span blank;   /* what to leave out so that the rest still makes sense; it holds the value */
        struct span host;    /* that the text says it is for; may be empty */
        bool is_escaped;     /* as in a URL */
        bool has_git_syntax; /* quotes, escapes or line continuations; see git_source_split() */
};

typedef VECTOR(struct secret_match) secret_matches;

/* Adds a secret that is for no host in particular, unless it is empty. Returns 0 or -ENOMEM. */
int matches_add(secret_matches *matches, struct span value);
/* By where they start, and of two at one place the longer first. */
void matches_sort(secret_matches *matches);

/* Passwords, and tokens given as the user name. These and the next return 0, or -ENOMEM. */
int find_in_urls(struct span text, secret_matches *matches);
/* In a .netrc, or in settings as INI, TOML, YAML, JSON, XML or Java's properties have them. In order. */
int find_in_settings(struct span text, bool is_netrc, secret_matches *matches);
/* In git's config, as git reads it. Comments and lines that git rejects are searched as above. */
int find_in_git_config(struct span text, secret_matches *matches);
