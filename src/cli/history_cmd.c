#include "cli/history_cmd.h"

#include <inttypes.h>
#include <time.h>

#include "base/probe.h"
#include "checkpoint/folding.h"
#include "checkpoint/patch.h"
#include "checkpoint/undo.h"
#include "cli/changes_cmd.h"
#include "cli/print.h"

enum {
        MAX_REPORTED = 50
};

struct field {
        char text[40];
};

static const char *shown_path(const char *path)
{
        return path[1] ? path + 1 : ".";
}

static const char *plural(uint64_t count)
{
        return count == 1 ? "" : "s";
}

static struct field time_text(const struct run_record *run, bool is_utc)
{
        time_t seconds = (time_t)(run->started / NANOSECONDS);
        struct field field = { "" };
        struct tm parts;

        if (run->started && (is_utc ? gmtime_r(&seconds, &parts) : localtime_r(&seconds, &parts)))
                strftime(field.text, sizeof(field.text), is_utc ? "%FT%TZ" : "%F %T", &parts);
        return field;
}

static const char *state_name(const struct run_record *run)
{
        return run->status == RUN_OPEN          ? "running"
               : run->status == RUN_INTERRUPTED ? "interrupted"
               : run->status == RUN_DAMAGED     ? "damaged"
                                                : "ended";
}

static struct field status_text(const struct run_record *run)
{
        struct field field;

        if (run->status < RUN_OPEN)
                snprintf(field.text, sizeof(field.text), "%" PRIu64, run->status);
        else
                snprintf(field.text, sizeof(field.text), "%s", state_name(run));
        return field;
}

static json_t *describe_run(const struct run_record *run)
{
        return json_pack("{sI ss so ss so sI so}", "number", (json_int_t)run->number, "time",
                         time_text(run, true).text, "command", json_bytes(run->command), "state",
                         state_name(run), "status",
                         run->status < RUN_OPEN ? json_integer((json_int_t)run->status) : json_null(),
                         "changed", (json_int_t)run->changed, "undoes",
                         run->undoes ? json_integer((json_int_t)run->undoes) : json_null());
}

/* Returns whether there is one. */
static int open_store(struct store *store, const struct policy *policy, struct error *error)
{
        if (!FOUND(store_find(store, &policy->place, error)))
                return false;
        TRY(checkpoint_settle(store, error));
        return store->runs.count > 0;
}

static int fail_without_runs(struct error *error)
{
        return fail(error, ENOENT,
                    "this project has no checkpoints; cordon --checkpoint COMMAND makes one, which can be "
                    "seen only outside any sandbox");
}

int history_check_flags(const struct policy *policy, struct error *error)
{
        bool shows = policy_number(policy, SHOW_CHANGES), undoes = policy_number(policy, UNDO);

        if (policy_rule(policy, RUN_NUMBER) && !shows && !undoes)
                return fail(error, EINVAL, "--run goes with --changes or --undo");
        if (policy_number(policy, PATCH) && (!shows || policy_number(policy, JSON)))
                return fail(error, EINVAL, "--patch goes with --changes, and not with --json");
        return policy_number(policy, FORCE) && !undoes ? fail(error, EINVAL, "--force goes with --undo") : 0;
}

int history_show(const struct policy *policy, struct error *error)
{
        scoped_store store = NO_STORE;
        bool has_runs = FOUND(open_store(&store, policy, error));

        store_unlock(&store); /* a pager may keep us waiting */
        if (policy_number(policy, JSON)) {
                scoped_json runs = json_array();

                vector_each(run, &store.runs)
                        if (json_array_append_new(runs, describe_run(run)) < 0)
                                return fail_memory(error);
                return print_json(json_pack("{sO}", "runs", runs), stdout, error);
        }
        if (has_runs)
                print_line(stdout, "%4s  %-19s  %-11s  %7s  %s", "RUN", "TIME", "STATUS", "CHANGED",
                           "COMMAND");
        else
                print_message("this project has no checkpoints; cordon --checkpoint COMMAND makes one");
        vector_each(run, &store.runs)
                print_line(stdout, "%4" PRIu64 "  %-19s  %-11s  %7" PRIu64 "  %.*s", run->number,
                           time_text(run, false).text, status_text(run).text, run->changed,
                           SPAN_ARGS(run->command));
        return 0;
}

/* --- What a run's changes don't cover --- */

static int add_left_out(json_t *list, struct span name, const char *reason)
{
        if (list)
                return json_array_append_new(
                        list, json_pack("{so ss}", "path", json_bytes(name), "reason", reason));
        print_message("left out: %.*s (%s)", SPAN_ARGS(name), reason);
        return 0;
}

/* Prints them, unless there is a list to add them to. */
static int report_left_out(const struct store *store, const struct run_record *run, json_t *list,
                           struct error *error)
{
        size_t count = 0;
        int outcome = 0;

        for (struct span rest = run->excluded, pattern; span_take_item(&rest, '\n', &pattern);)
                outcome |= add_left_out(list, pattern, "--checkpoint-exclude");
        vector_each(state, &store->tree.files)
                if (state->problem && state->problem != LEFT_EXCLUDED && (list || ++count <= MAX_REPORTED))
                        outcome |= add_left_out(list, span_of(shown_path(state->path)),
                                                left_out_reason(state->problem));
        if (count > MAX_REPORTED)
                print_message("left out: %zu more; cordon --changes --json lists them all",
                              count - MAX_REPORTED);
        return outcome < 0 ? fail_memory(error) : 0;
}

static void warn_of_uncertainty(const struct store *store, const struct run_record *run)
{
        if (run->status == RUN_INTERRUPTED)
                print_message("run %" PRIu64
                              " was interrupted, so it includes whatever changed until cordon next looked",
                              run->number);
        vector_each(other, &store->runs)
                if (other->number != run->number && other->started < run->ended && !other->undoes &&
                    (other->status == RUN_OPEN || other->ended > run->started)) {
                        print_message("run %" PRIu64 " overlapped run %" PRIu64
                                      ", and includes what that changed meanwhile",
                                      run->number, other->number);
                        break;
                }
}

/* --- --changes --- */

static void print_item(const struct listed_change *item)
{
        const struct change *change = item->change, *own = change ? change : item->folded;
        const char *verb = !own || (own->old.mode && own->new.mode) ? "changed"
                           : own->new.mode                          ? "added"
                                                                    : "deleted";

        if (!change) {
                print_line(stdout, "%s %s/ (%s: %zu added, %zu changed, %zu deleted)", verb,
                           shown_path(item->path), item->is_git ? "git's internals" : "ignored", item->added,
                           item->changed, item->deleted);
                return;
        }

        const struct file_state *old = &change->old, *new = &change->new;
        char note[128] = "";
        if (new->problem)
                snprintf(note, sizeof(note), " (left out: %s)", left_out_reason(new->problem));
        else if (item->is_relinked)
                snprintf(note, sizeof(note), " (hard links)");
        else if (old->mode && new->mode && (old->mode ^ new->mode) & S_IFMT)
                snprintf(note, sizeof(note), " (%s to %s)", changes_type_name(old), changes_type_name(new));
        else if (old->mode && new->mode && old->mode != new->mode)
                snprintf(note, sizeof(note), " (mode %03o to %03o)", old->mode & 07777, new->mode & 07777);
        print_line(stdout, "%s %s%s%s", verb, shown_path(item->path),
                   S_ISDIR(new->mode ? new->mode : old->mode) ? "/" : "", note);
}

static json_t *describe_item(const struct listed_change *item)
{
        json_t *path = json_bytes(span_of(shown_path(item->path)));

        if (!item->change)
                return json_pack("{so ss sI sI sI}", "path", path, "folded", item->is_git ? "git" : "ignored",
                                 "added", (json_int_t)item->added, "changed", (json_int_t)item->changed,
                                 "deleted", (json_int_t)item->deleted);
        return json_pack("{so ss so so}", "path", path, "change", change_verb(item->change), "old",
                         changes_describe_side(&item->change->old), "new",
                         changes_describe_side(&item->change->new));
}

static int add_to_object(json_t *object, const struct store *store, const struct run_record *run,
                         const struct listing *listing, struct error *error)
{
        scoped_json changes = json_array();
        scoped_json left_out = json_array();

        if (!left_out)
                return fail_memory(error);
        vector_each(item, &listing->items)
                if (json_array_append_new(changes, describe_item(item)) < 0)
                        return fail_memory(error);
        TRY(report_left_out(store, run, left_out, error));
        return json_object_set_new(object, "run", describe_run(run)) < 0 ||
                               json_object_set(object, "changes", changes) < 0 ||
                               json_object_set(object, "left_out", left_out) < 0
                       ? fail_memory(error)
                       : 0;
}

static int print_patch(const struct store *store, const struct listed_change *item, struct error *error)
{
        scoped_buffer old = { 0 };
        scoped_buffer new = { 0 };
        scoped_buffer out = { 0 };

        if (!item->change || item->is_git ||
            !FOUND(listing_read_contents(store, item->change, &old, &new, error))) {
                print_message("not in the patch: %s (%s)", shown_path(item->path),
                              item->is_git   ? "git's internals"
                              : item->change ? "too large, or left out"
                                             : "ignored");
                return 0;
        }

        struct change change = *item->change;
        change.old.content = buffer_span(&old);
        change.new.content = buffer_span(&new);
        patch_add(&out, &change);
        fwrite(buffer_span(&out).data, 1, buffer_length(&out), stdout);
        return out.failed ? fail_memory(error) : 0;
}

static uint64_t last_ended(const struct store *store)
{
        for (size_t i = store->runs.count; i--;)
                if (store->runs.items[i].status != RUN_OPEN)
                        return store->runs.items[i].number;
        return 0;
}

int history_show_changes(const struct policy *policy, json_t *object, struct error *error)
{
        uint64_t number = policy_number(policy, RUN_NUMBER);
        bool is_patch = policy_number(policy, PATCH);
        scoped_store store = NO_STORE;
        scoped_listing listing = { 0 };
        struct run_record run;

        if (!FOUND(open_store(&store, policy, error)) || (!number && !last_ended(&store)))
                return number || is_patch ? fail_without_runs(error) : false;
        TRY(undo_choose(&store, number ? number : last_ended(&store), &run, error));
        TRY(listing_read(&listing, &store, &run, error));
        store_unlock(&store); /* a pack that is dropped meanwhile reads as damaged */
        if (object)
                return add_to_object(object, &store, &run, &listing, error) < 0 ? -ENOMEM : true;
        if (!is_patch)
                print_line(stdout, "run %" PRIu64 ", %s, status %s, %" PRIu64 " file%s changed: %.*s",
                           run.number, time_text(&run, false).text, status_text(&run).text, run.changed,
                           plural(run.changed), SPAN_ARGS(run.command));
        vector_each(item, &listing.items)
                if (is_patch)
                        TRY(print_patch(&store, item, error));
                else
                        print_item(item);
        fflush(stdout);
        warn_of_uncertainty(&store, &run);
        TRY(report_left_out(&store, &run, NULL, error));
        return true;
}

/* --- --undo --- */

static void report_path(const char *path, const char *why)
{
        print_message("%s %s", shown_path(path), why);
}

static int announce(const struct checkpoint *checkpoint, const struct undo_result *result,
                    struct error *error)
{
        const struct run_record *run = &result->undone;

        warn_of_uncertainty(&checkpoint->store, run);
        TRY(report_left_out(&checkpoint->store, run, NULL, error));
        if (result->has_work)
                print_message("took back %srun %" PRIu64
                              ": %.*s (to bring it back: cordon --undo --run %" PRIu64 ")",
                              result->skipped ? "part of " : "", run->number, SPAN_ARGS(run->command),
                              checkpoint->number);
        else if (!result->skipped)
                print_message("nothing is left to take back of run %" PRIu64, run->number);
        return 0;
}

int history_undo(const struct policy *policy, struct error *error)
{
        scoped(checkpoint_close) struct checkpoint checkpoint = NO_CHECKPOINT;
        const struct undo_request request = { .place = &policy->place,
                                              .number = policy_number(policy, RUN_NUMBER),
                                              .is_forced = policy_number(policy, FORCE),
                                              .report = report_path,
                                              .announce = announce };
        struct undo_result result = { 0 };

        if (!FOUND(open_store(&checkpoint.store, policy, error)))
                return fail_without_runs(error);
        TRY(undo_run(&checkpoint, &request, &result, error));
        if (result.skipped)
                return fail(error, EIO, "%zu path%s of run %" PRIu64 " could not be taken back",
                            result.skipped, plural(result.skipped), result.undone.number);
        return 0;
}
