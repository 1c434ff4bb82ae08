#include "secrets/sources.h"

#include <ctype.h>

#include "base/path.h"
#include "base/probe.h"
#include "base/timespec.h"
#include "policy/aws_keys.h"
#include "secrets/host_command.h"
#include "secrets/masker.h"

/* --- A command's output --- */

/* [export] NAME=VALUE, with or without quotes. */
static bool find_assignment(struct span output, const char *name, struct span *value)
{
        while (span_take_item(&output, '\n', value)) {
                *value = span_trim(*value);
                span_take_prefix(value, "export ");
                if (!span_take_prefix(value, name) || !span_take_prefix(value, "="))
                        continue;
                *value = span_unquote(*value);
                return true;
        }
        return false;
}

static int take_value(struct masker *masker, struct span output)
{
        const char *name = masker->rule->secret->source;
        struct span value;

        if (!find_assignment(masker_trim(output), name, &value))
                value = output;
        value = masker_trim(value);
        if (!value.length)
                return fail(masker->error, EINVAL, "the command printed no value");
        if (span_has(value, '\n'))
                return fail(masker->error, EINVAL,
                            "the command printed several lines, and none starts with %s=; pick one, as with "
                            "| head -1",
                            name);
        if (span_take_prefix(&value, "export "))
                return fail(masker->error, EINVAL, "the command printed another variable, and no %s=", name);
        for (size_t i = 0; i < value.length; i++)
                if (iscntrl((unsigned char)value.data[i]))
                        return fail(masker->error, EINVAL, "the command printed a control character");
        buffer_add_span(&masker->text, value);
        return masker->text.failed ? fail_memory(masker->error) : 0;
}

struct secret_source *source_of_command(const struct masks *masks, const char *command)
{
        vector_each(source, &masks->sources)
                if (!source->path && !strcmp(source->rule->secret->command, command))
                        return source;
        return NULL;
}

/* --- At the start --- */

/*
 * The kernel drops the mount over a file when the host replaces it, and another sandbox has no such mount, so
 * new content could be a command's. A linked worktree's config is outside the project, but cordon writes it.
 */
int source_could_be_written(const struct plan *plan, const char *path, const struct stat *status,
                            struct error *error)
{
        const struct exposure exposure = host_command_exposure(plan);

        vector_each(config, &plan->git.configs)
                if (!strcmp(*config, path) || is_same_file(*config, path))
                        return true;
        return status->st_nlink > 1 ? true : could_be_planted(&exposure, path, error);
}

static int mask_and_add(struct masker *masker, struct secret_source source)
{
        const secret_list *secrets = &masker->masks->secrets;

        source.first = secrets->count;

        int is_shown = masker_mask_text(masker);
        source.end = secrets->count;
        source.rule = masker->rule;
        source.format = (int)masker->format;
        source.worker = -1;
        /* Tests the last secret, because a JWT's claims come before the token, and may be empty. */
        if (is_shown <= 0 || source.first == source.end || !secrets->items[source.end - 1].real.length)
                return is_shown;
        return vector_push(&masker->masks->sources, source) < 0 ? fail_memory(masker->error) : true;
}

int sources_mask_command(struct masker *masker)
{
        scoped_host_command command = { .line = masker->rule->secret->command,
                                        .timeout = HOST_COMMAND_TIMEOUT_MS,
                                        .cancel = -1,
                                        .is_interactive = true };
        struct secret_source *source = source_of_command(masker->masks, command.line);

        if (source) {
                TRY(take_value(masker, buffer_span(&source->output)));
                return mask_and_add(masker, (struct secret_source){ 0 });
        }
        TRY(host_command_vet(&command, masker->plan, masker->error));
        TRY(host_command_run(&command, masker->error));
        TRY(take_value(masker, buffer_span(&command.output)));

        int outcome = mask_and_add(masker, (struct secret_source){ 0 });
        if ((source = source_of_command(masker->masks, command.line))) {
                source->output = command.output;
                command.output = (struct buffer){ 0 };
        }
        return outcome;
}

int sources_mask_file(struct masker *masker, const char *path, const struct stat *seen)
{
        struct secret_source source = { .path = arena_string(&masker->plan->arena, path), .seen = *seen };

        source.is_exposed = FOUND(source_could_be_written(masker->plan, path, seen, masker->error));
        return source.path ? mask_and_add(masker, source) : fail_memory(masker->error);
}

void sources_forget_output(struct masks *masks)
{
        vector_each(source, &masks->sources)
                buffer_free(&source->output);
}

/* --- Refreshing --- */

bool source_is_outdated(const struct secret_source *source, const struct stat *now)
{
        const struct stat *seen = &source->seen;

        return now->st_dev != seen->st_dev || now->st_ino != seen->st_ino || now->st_size != seen->st_size ||
               !timespec_equal(now->st_ctim, seen->st_ctim);
}

/* The values that one rule has among some secrets, in the order of the text. */
struct values {
        struct secret *next, *end;
        const struct rule *rule;
};

static struct secret *next_value(struct values *values)
{
        while (values->next != values->end) {
                struct secret *secret = values->next++;

                if (secret->rule == values->rule && secret->real.length)
                        return secret;
        }
        return NULL;
}

static size_t count_values(struct values values)
{
        size_t count = 0;

        while (next_value(&values))
                count++;
        return count;
}

/* Where a value is among them, from 1; or 0. */
static size_t position_of(struct span value, struct values values)
{
        size_t position = 1;

        for (const struct secret *secret; (secret = next_value(&values)); position++)
                if (span_equal(secret->real, value))
                        return position;
        return 0;
}

/* The heading above a secret in its text, and which part of an AWS key its line sets. */
static enum aws_part find_role(const struct secret *secret, struct span *heading)
{
        *heading = span_of("");
        for (struct span rest = secret->shown, value; rest.length;) {
                struct span line = rest;
                enum aws_part part = aws_take_line(&rest, &value);

                line.length -= rest.length;
                if (memmem(line.data, line.length, secret->fake_token.data, secret->fake_token.length))
                        return part;
                if (span_take_prefix(&line, "["))
                        *heading = span_take_before_any(&line, "]");
        }
        return AWS_PARTS;
}

/* Otherwise one profile's fake would get another's key, or a key's id the secret key. */
static bool have_same_roles(struct values old, struct values fresh)
{
        struct span heading, fresh_heading;

        for (const struct secret *secret, *value;
             (secret = next_value(&old)) && (value = next_value(&fresh));)
                if (find_role(secret, &heading) != find_role(value, &fresh_heading) ||
                    !span_equal(heading, fresh_heading))
                        return false;
        return true;
}

/* If an old value is gone, pairs old and fresh ones by position. Returns whether any has changed. */
static int rotate(struct secret_store *store, const struct secret_source *source, struct values old,
                  struct values fresh, struct error *error)
{
        bool has_gone = false, has_moved = false;
        struct values rest = old;
        size_t count = 0;

        for (const struct secret *secret; (secret = next_value(&rest));) {
                size_t position = position_of(secret->real, fresh);

                count++;
                has_gone |= !position;
                has_moved |= position && position != count;
        }
        if (!has_gone)
                return false;
        if (source->is_exposed)
                return fail(error, EPERM, SOURCE_IS_EXPOSED);
        if (!count_values(fresh))
                return fail(error, ENODATA, "it no longer has a secret for that host");
        if (has_moved || count != count_values(fresh) || (count > 1 && !have_same_roles(old, fresh)))
                return fail(
                        error, EINVAL,
                        "its secrets have changed in number or order, so which replaces which is unclear; "
                        "start cordon again");
        for (struct secret *secret, *value; (secret = next_value(&old)) && (value = next_value(&fresh));)
                TRY(secret_store_rotate(store, secret, value->real, error));
        return true;
}

static int mask_again(struct masker *masker, const struct secret_source *source, struct span text)
{
        if (!source->path)
                TRY(take_value(masker, text));
        else
                buffer_add_span(&masker->text, text);
        return masker->text.failed ? fail_memory(masker->error) : masker_mask_text(masker);
}

static void set_failure(struct masks *masks, const struct secret_source *source)
{
        for (size_t i = source->first; i < source->end; i++)
                masks->secrets.items[i].failure = source->failure[0] ? source->failure : NULL;
}

/* The text is masked as it was at the start, but into scratch copies, of which only the values are kept. */
int source_update(struct masks *masks, const struct plan *plan, struct secret_source *source,
                  struct span text, struct error *error)
{
        struct policy scratch_policy = *plan->policy;
        struct plan scratch_plan = *plan;
        scoped_masks found = { 0 };
        struct masker masker = { .masks = &found,
                                 .plan = &scratch_plan,
                                 .policy = &scratch_policy,
                                 .rule = source->rule,
                                 .format = (enum text_format)source->format,
                                 .error = error };
        bool has_changed = false;

        scratch_plan.arena = scratch_policy.arena = (struct arena){ 0 };
        scratch_policy.warnings = (string_list){ 0 };

        int outcome = mask_again(&masker, source, text);
        each_secret_rule(rule, plan->policy) {
                struct secret *old = masks->secrets.items, *fresh = found.secrets.items;

                if (outcome >= 0)
                        outcome = rotate(
                                &masks->secret_store, source,
                                (struct values){ old + source->first, old + source->end, rule },
                                (struct values){ fresh, fresh ? fresh + found.secrets.count : NULL, rule },
                                error);
                has_changed |= outcome > 0;
        }
        masker_forget(&masker);
        arena_free(&scratch_plan.arena);
        arena_free(&scratch_policy.arena);
        vector_free(&scratch_policy.warnings);
        TRY(outcome);
        source->failure[0] = '\0';
        set_failure(masks, source);
        return has_changed;
}

bool source_fail(struct masks *masks, struct secret_source *source, const char *reason)
{
        char failure[sizeof(source->failure)];

        snprintf(failure, sizeof(failure), "the secret %.150s could not be refreshed: %.320s",
                 source->path ? source->path : source->rule->secret->source, reason);
        if (!strcmp(failure, source->failure))
                return false;
        memcpy(source->failure, failure, sizeof(failure));
        set_failure(masks, source);
        return true;
}
