/* Recognises secrets by their names and their form, where no rule or format says which they are. No I/O. */
#pragma once

#include "secrets/secret_scan.h"

/* What the fakes in a .env file are made of. */
#define FAKE_WORD "cordonfake"

/* By the name alone: SMTP_PASS and npmAuthToken, but not MAX_TOKENS or TOKEN_FILE. */
bool guess_names_secret(struct span name);
/* Such as VITE_*, which a bundler puts into the page for anyone to read. */
bool guess_names_public(struct span name);
/* Whether a variable's whole value is a secret. */
bool guess_is_secret(struct span name, struct span value);
/* Whether a value looks like one that was issued, and not made up: a token, random bytes, a key's lines. */
bool guess_is_issued(struct span value);
/* Whether a value only says that a secret belongs there, as changeme and <your token> do. */
bool guess_is_example(struct span value);
/* Appends the secrets within a text: passwords in URLs, known issuers' tokens, private keys, password=... */
int guess_find_within(struct span text, secret_matches *matches);
