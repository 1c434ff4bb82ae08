#include "ssh/known_hosts.h"

#include <ctype.h>

#include "base/base64.h"
#include "base/text.h"

enum {
        MAX_PATTERN_LENGTH = 1023 /* as in ssh */
};

void known_hosts_free(struct known_hosts *known)
{
        vector_free(&known->keys);
        arena_free(&known->arena);
}

struct target ssh_rule_target(const struct rule *rule)
{
        struct target target = { 0 };

        target_from_authority(&target, span_of(rule->text), 0);
        return target;
}

/* ssh has only * and ?, and its brackets enclose a host that has a port. To text_matches() they are a set. */
static struct span normalise(struct span text, char *copy)
{
        for (size_t i = 0; i < text.length; i++)
                copy[i] = (char)(text.data[i] == '[' ? ',' : tolower((unsigned char)text.data[i]));
        return (struct span){ copy, text.length };
}

static bool matches(struct span pattern, const char *name)
{
        char left[MAX_PATTERN_LENGTH], right[sizeof(struct target_text)];

        return pattern.length <= sizeof(left) &&
               text_matches(normalise(pattern, left), normalise(span_of(name), right));
}

/* `hosts` is |1|SALT|HASH, or patterns between commas, any of which may be negated. */
static bool names_host(const struct known_hosts *known, struct span hosts, const char *name)
{
        struct span part;
        bool is_named = false;

        if (span_take_prefix(&hosts, "|1|")) {
                scoped_buffer salt = { 0 };
                scoped_buffer hash = { 0 };

                return span_take_until(&hosts, '|', &part) && base64_decode(&salt, part) &&
                       base64_decode(&hash, hosts) &&
                       ssh_is_hash_of(known->ssl, buffer_span(&hash), buffer_span(&salt), span_of(name));
        }
        while (span_take_item(&hosts, ',', &part)) {
                bool is_negated = span_take_prefix(&part, "!");

                if (!matches(part, name))
                        continue;
                if (is_negated)
                        return false;
                is_named = true;
        }
        return is_named;
}

static int add_key(struct known_hosts *known, struct known_key entry, struct span encoded)
{
        scoped_buffer blob = { 0 };
        struct host_certificate certificate;

        if (!base64_decode(&blob, encoded))
                return 0;

        struct span bytes = buffer_span(&blob);
        if (blob.failed || !(bytes.data = arena_copy(&known->arena, bytes.data, bytes.length)))
                return -ENOMEM;
        return host_key_parse(bytes, &entry.key, entry.marker == MARKER_REVOKED ? &certificate : NULL)
                       ? vector_push(&known->keys, entry)
                       : 0;
}

static int add_line(struct known_hosts *known, struct span line, bool is_trusted)
{
        struct span hosts = span_take_word(&line);
        struct known_key entry = { .marker = span_is_nocase(hosts, "@revoked")   ? MARKER_REVOKED
                                             : span_is(hosts, "@cert-authority") ? MARKER_AUTHORITY
                                                                                 : MARKER_NONE };

        if (entry.marker != MARKER_NONE)
                hosts = span_take_word(&line);
        if (!hosts.length || hosts.data[0] == '#' || hosts.data[0] == '@')
                return 0;
        span_take_word(&line); /* the key's type, which its blob repeats */

        struct span key = span_take_word(&line);
        if (entry.marker == MARKER_REVOKED)
                return add_key(known, entry, key);
        policy_each(rule, known->policy->rules[SSH_AGENT]) {
                struct target target = ssh_rule_target(rule);
                struct target_text with_port;

                snprintf(with_port.text, sizeof(with_port.text), "[%s]:%u", target.host, target.port);
                entry.rule = rule;
                entry.lacks_port = target.port != SSH_PORT && !names_host(known, hosts, with_port.text);
                if (is_trusted &&
                    ((target.port != SSH_PORT && !entry.lacks_port) || names_host(known, hosts, target.host)))
                        TRY(add_key(known, entry, key));
        }
        return 0;
}

int known_hosts_add(struct known_hosts *known, struct span text, bool is_trusted)
{
        span_skip_bom(&text);
        for (struct span line; span_take_item(&text, '\n', &line);)
                TRY(add_line(known, span_trim(line), is_trusted));
        return 0;
}

bool known_hosts_lists(const struct known_hosts *known, const struct rule *rule)
{
        vector_each(entry, &known->keys)
                if (entry->rule == rule)
                        return true;
        return false;
}

/* As in ssh, a line without the port counts only where none has it. */
static bool has_key(const struct known_hosts *known, const struct rule *rule, enum key_marker marker,
                    const struct host_key *key)
{
        bool has_line_with_port = false, is_found_without = false;

        vector_each(entry, &known->keys) {
                if (entry->rule != rule || entry->marker != marker)
                        continue;
                if (host_key_equal(&entry->key, key) && !entry->lacks_port)
                        return true;
                has_line_with_port |= !entry->lacks_port;
                is_found_without |= host_key_equal(&entry->key, key);
        }
        return is_found_without && !has_line_with_port;
}

bool known_hosts_revokes(const struct known_hosts *known, const struct host_key *key)
{
        return has_key(known, NULL, MARKER_REVOKED, key);
}

/* A certificate without principals would be good for every host. */
static bool has_principal(const struct host_certificate *certificate, const char *host)
{
        struct span rest = certificate->principals, principal;

        while (ssh_take_string(&rest, &principal))
                if (matches(principal, host))
                        return true;
        return false;
}

bool known_hosts_vouches(const struct known_hosts *known, const struct rule *rule, const struct host_key *key,
                         const struct host_certificate *certificate, time_t now)
{
        struct target target = ssh_rule_target(rule);

        return has_key(known, rule, MARKER_NONE, key) ||
               (certificate->authority.type &&
                has_key(known, rule, MARKER_AUTHORITY, &certificate->authority) &&
                has_principal(certificate, target.host) && (uint64_t)now >= certificate->valid_after &&
                (uint64_t)now < certificate->valid_before &&
                ssh_verify(known->ssl, &certificate->authority, certificate->signature,
                           certificate->signed_part));
}
