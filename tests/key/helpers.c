#include "key/helpers.h"

#include <stdio.h>

#include "key/key.h"
#include "key/parts.h"

static bool matches(const canon_key *key, canon_bytes encoding)
{
    return key_matches_parts(key, &(struct key_parts){.encoding = encoding});
}
#include "text/differences.h"

/* The short cuts that the cache takes, against the encoding of an equal key or of another. */
static void check_short_cuts(const canon_key *key, canon_bytes encoding, bool is_equal)
{
    struct key_request request;
    key_read(key, &request);
    assert_int_equal(request.hash, key_hash(key));
    assert_true(request.hash & 1);
    assert_int_equal(matches(key, encoding), is_equal);
    if (key->interned || key_is_name_and_bytes(key))
        assert_int_equal(key_request_hint(&request).size, 0);
    if (key_is_name_and_bytes(key)) {
        assert_int_equal(key_hash_of_name_and_bytes(key->name, key->bytes), request.hash);
        if (key->name.size == 0)
            assert_int_equal(key_hash_of_bytes(key->bytes), request.hash);
    }
}

bool keys_are_one(canon_context *context, const canon_key *a, const canon_key *b)
{
    canon_string *first = NULL, *second = NULL;
    assert_ok(canon_key_intern(context, a, &first, NULL));
    assert_ok(canon_key_intern(context, b, &second, NULL));
    bool one = first == second;

    uint64_t hashes[3];
    assert_ok(canon_key_hash(context, a, &hashes[0], NULL));
    assert_ok(canon_key_hash(context, b, &hashes[1], NULL));
    assert_ok(canon_key_hash(context, &(canon_key){.interned = first}, &hashes[2], NULL));
    assert_int_equal(hashes[0] == hashes[1], one);
    assert_int_equal(hashes[0], hashes[2]);
    assert_true(matches(a, canon_string_bytes(first)));
    assert_int_equal(matches(a, canon_string_bytes(second)), one);
    assert_int_equal(matches(b, canon_string_bytes(first)), one);

    check_short_cuts(a, canon_string_bytes(second), one);
    check_short_cuts(b, canon_string_bytes(first), one);

    struct key_request requests[2];
    key_read(a, &requests[0]);
    key_read(b, &requests[1]);
    canon_bytes hint = key_request_hint(&requests[0]);
    assert_true(one || !hint.size || !bytes_equal(hint, key_request_hint(&requests[1])));

    canon_key *copies[2] = {NULL, NULL};
    assert_ok(canon_key_copy(context, &(canon_key){.interned = first}, &copies[0], NULL));
    assert_ok(canon_key_copy(context, b, &copies[1], NULL));
    assert_int_equal(matches(copies[0], canon_string_bytes(second)), one);
    char words[200] = "";
    if (same_bytes(copies[0]->name, copies[1]->name)) {
        assert_int_equal(key_differences(copies[0], copies[1], words, sizeof words) == 0, one);
        assert_true(one || words[0]);
    }
    canon_key_free(copies[0]);
    canon_key_free(copies[1]);

    canon_fingerprint prints[2];
    if (canon_key_fingerprint(context, a, &prints[0], NULL) == CANON_OK &&
        canon_key_fingerprint(context, b, &prints[1], NULL) == CANON_OK)
        assert_int_equal(memcmp(&prints[0], &prints[1], sizeof prints[0]) == 0, one);
    canon_string_release(first);
    canon_string_release(second);
    return one;
}

bool values_are_one(void **state, canon_value a, canon_value b)
{
    return keys_are_one(context_of(state), &(canon_key){ATTRS({TEXT("a"), a})},
                        &(canon_key){ATTRS({TEXT("a"), b})});
}

const char *printed(canon_context *context, const canon_key *key)
{
    static char text[4096];
    canon_string *string = NULL;
    assert_ok(canon_key_print(context, key, NULL, &string, NULL));
    snprintf(text, sizeof text, "%s", canon_string_bytes(string).data);
    canon_string_release(string);
    return text;
}
