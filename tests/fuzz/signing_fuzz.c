/*
 * What masks AWS keys and JWTs. A request that is signed again reads back, and never has the secret key. A
 * fake JWT is one, and no shorter than the real one.
 */
#include "fuzz.h"
#include "proxy/inspect.h"
#include "secrets/jwt.h"

#define SECRET_KEY "the/real+secret~"
#define PROFILE                                                                                        \
        "[a]\naws_access_key_id=FakeKeyId\naws_secret_access_key=FakeSecretKey123\naws_session_token=" \
        "FakeToken\n"

static void check_signed(const struct inspector *inspector, const struct http_head *head,
                         struct inspection *inspection, struct span body)
{
        static struct http_head again;
        static struct tls *tls;
        struct sigv4_authorization authorization;
        scoped_buffer out = { 0 };
        struct error error;

        if (!tls && tls_open(&tls, NULL, NULL, NULL, &error) == -ENOTSUP)
                return;
        http_write_request_start(&out, head, false);
        http_write_fields(&out, head);
        require(aws_sign(tls, &inspection->signing, body, &out, &inspection->response) == 0);
        buffer_printf(&out, "\r\n");

        struct span bytes = buffer_span(&out);
        if (bytes.length > HTTP_MAX_HEAD || head->field_count > HTTP_MAX_FIELDS - 4)
                return;
        require(http_parse_request(&head->target, &bytes, &again) == PARSE_DONE && !bytes.length);
        require(sigv4_parse(again.fields[again.field_count - 1].value, &authorization));
        require(span_is(authorization.key_id, "RealKeyId") && holds(authorization.signed_names, "host"));
        require(!holds(buffer_span(&out), SECRET_KEY) ||
                holds(inspector->secrets->items[3].shown, SECRET_KEY));
}

static void check_request(struct span input)
{
        static const struct target target = { "a.test", 443 };
        static struct http_head head;
        const struct origin origin = { LAYER_FLAGS, "fuzz" };
        scoped_policy policy = { .place = SAMPLE_PLACE };
        scoped(inspector_close) struct inspector inspector = { 0 };
        scoped(inspection_free) struct inspection inspection = { 0 };
        struct request_verdict verdict;
        struct error error;

        require(policy_add(&policy, SECRET_FILE, span_of("/keys@a.test"), &origin, &error) == 0);

        /* The input is also read as a second file of profiles. */
        const struct rule *rule = policy_rule(&policy, SECRET_FILE);
        struct secret all[] = { { rule, span_of("RealKeyId"), span_of("FakeKeyId"), span_of(PROFILE) },
                                { rule, span_of(SECRET_KEY), span_of("FakeSecretKey123"), span_of(PROFILE) },
                                { rule, span_of("RealToken"), span_of("FakeToken"), span_of(PROFILE) },
                                { rule, span_of("RealOther"), span_of("FakeOther"), input } };
        const secret_list secrets = { all, COUNT(all), COUNT(all) };
        require(inspector_open(&inspector, &policy, &secrets) == 0);
        if (http_parse_request(&target, &input, &head) != PARSE_DONE)
                return;
        require(inspect_request(&inspector, &head, true, &inspection, &verdict) == 0);
        if (verdict.is_allowed && inspection.signing.rule && inspection.signing.parts[AWS_KEY_ID] == all)
                check_signed(&inspector, &head, &inspection, input);
}

static int mask_claim(void *context, struct span value, struct span *fake_token)
{
        (void)context, (void)value;
        *fake_token = span_of("FakeClaim");
        return 0;
}

static void check_fake(struct span token, const char *claims)
{
        scoped_buffer fake = { 0 };
        struct error error;

        if (!jwt_is_valid(token, claims))
                return;
        require(jwt_fake(token, claims, span_of("012345678"), mask_claim, NULL, &fake, &error) == 0);
        require(buffer_length(&fake) >= token.length && jwt_is_valid(buffer_span(&fake), claims));
}

void fuzz_signing(struct span input)
{
        scoped_vector secret_matches matches = { 0 };

        require(!aws_has_profiles(input) || span_has(input, '['));
        check_request(input);
        check_fake(input, NULL);
        require(jwt_find(input, &matches) == 0);
        vector_each(match, &matches) {
                require(lies_in(match->value, input));
                check_fake(match->value, NULL);
                check_fake(match->value, "sub,api%20key");
        }
}
