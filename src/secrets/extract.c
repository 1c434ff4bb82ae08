#include "secrets/extract.h"

#include "base/buffer.h"
#include "base/library.h"

#ifdef HAVE_PCRE2

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* clang-format off */
#define PCRE2_FUNCTIONS(X) \
        X(pcre2_compile_8) X(pcre2_code_free_8) X(pcre2_pattern_info_8) X(pcre2_get_error_message_8) \
        X(pcre2_match_data_create_from_pattern_8) X(pcre2_match_data_free_8) X(pcre2_match_8) \
        X(pcre2_get_ovector_pointer_8)
/* clang-format on */

struct pcre2 {
        PCRE2_FUNCTIONS(LIBRARY_MEMBER)
};

static int fail_in_pattern(const struct pcre2 *pcre2, int code, struct error *error)
{
        PCRE2_UCHAR message[256] = { 0 };

        pcre2->pcre2_get_error_message_8(code, message, sizeof(message));
        return fail(error, EINVAL, "cannot use the extract pattern: %s", (const char *)message);
}

static int find_matches(const struct pcre2 *pcre2, const pcre2_code *code, pcre2_match_data *match,
                        struct span text, secret_matches *matches, struct error *error)
{
        const PCRE2_SIZE *ends = pcre2->pcre2_get_ovector_pointer_8(match);
        uint32_t groups = 0;

        pcre2->pcre2_pattern_info_8(code, PCRE2_INFO_CAPTURECOUNT, &groups);
        if (!groups)
                return fail(error, EINVAL, "the extract pattern needs a (group) around the secret");
        for (size_t at = 0; at <= text.length; at = ends[1] > at ? ends[1] : at + 1) {
                int count =
                        pcre2->pcre2_match_8(code, (PCRE2_SPTR)text.data, text.length, at, 0, match, NULL);

                if (count == PCRE2_ERROR_NOMATCH)
                        break;
                if (count < 0)
                        return fail_in_pattern(pcre2, count, error);
                if (count < 2 || ends[2] == PCRE2_UNSET)
                        return fail(error, EINVAL,
                                    "the extract pattern matched, but its first group did not");
                if (matches_add(matches, (struct span){ text.data + ends[2], ends[3] - ends[2] }) < 0)
                        return fail_memory(error);
        }
        return 0;
}

int find_by_pattern(struct span text, const char *pattern, secret_matches *matches, struct error *error)
{
        /* As in JavaScript: \uXXXX, [^], a $ that is the very end, and a dot that stops at a CR too. */
        const uint32_t options =
                PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF | PCRE2_DOLLAR_ENDONLY;
        static const char *const names[] = { PCRE2_FUNCTIONS(LIBRARY_NAME) NULL };
        scoped_buffer source = { 0 };
        struct pcre2 pcre2;
        PCRE2_SIZE offset;
        int problem;

        TRY(library_load("libpcre2-8.so.0", names, &pcre2, error));
        buffer_printf(&source, "(*ANYCRLF)%s", pattern);
        if (source.failed)
                return fail_memory(error);

        pcre2_code *code = pcre2.pcre2_compile_8((PCRE2_SPTR)buffer_span(&source).data,
                                                 buffer_length(&source), options, &problem, &offset, NULL);
        if (!code)
                return fail_in_pattern(&pcre2, problem, error);

        pcre2_match_data *match = pcre2.pcre2_match_data_create_from_pattern_8(code, NULL);
        int outcome = match ? find_matches(&pcre2, code, match, text, matches, error) : fail_memory(error);
        pcre2.pcre2_match_data_free_8(match);
        pcre2.pcre2_code_free_8(code);
        return outcome;
}

#else

int find_by_pattern(struct span text, const char *pattern, secret_matches *matches, struct error *error)
{
        (void)text;
        (void)pattern;
        (void)matches;
        return fail(
                error, ENOTSUP,
                "this cordon was built without PCRE2, which an extract pattern needs; mask the whole value, "
                "or use another build");
}

#endif
