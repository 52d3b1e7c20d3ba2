#include "scenarios/payload.h"

#include "harness/memory.h"

enum {
    MAILBOXES = 48 /* more than the slots in a thread's record */
};

static _Atomic(canon_ref *) mailboxes[MAILBOXES];

static uint64_t seal_for(const struct payload *payload)
{
    return ~(payload->key * 31 + payload->content);
}

struct payload *payload_make(uint64_t key, uint64_t content)
{
    struct payload *payload = counting_allocator.allocate(NULL, sizeof *payload, _Alignof(max_align_t));
    payload->key = key;
    payload->content = content;
    payload->part = NULL;
    payload->seal = seal_for(payload);
    atomic_init(&payload->holders, 0);
    return payload;
}

struct payload *payload_check(void *value)
{
    struct payload *payload = value;
    bool is_alive = payload && payload->seal == seal_for(payload);
    CHECK(is_alive);
    return payload;
}

void payload_destroy(void *user, void *value)
{
    (void)user;
    int holders_at_destruction = LOAD(&payload_check(value)->holders);
    CHECK_EQUAL(holders_at_destruction, 0);
    payload_release(payload_check(value)->part);
    self->destructors++;
    counting_allocator.free(NULL, value, sizeof(struct payload), _Alignof(max_align_t));
}

const struct payload *payload_hold(canon_ref *ref, uint64_t key)
{
    struct payload *payload = payload_check(canon_ref_value(ref));
    CHECK_EQUAL(payload->key, key);
    ADD(&payload->holders, 1);
    return payload;
}

void payload_release(canon_ref *ref)
{
    if (!ref)
        return;
    uint64_t destructors = self->destructors;
    ADD(&payload_check(canon_ref_value(ref))->holders, -1);
    canon_ref_release(ref);
    CHECK_EQUAL(self->destructors, destructors);
}

uint64_t payload_content(const canon_ref *ref)
{
    return payload_check(canon_ref_value(ref))->content;
}

void payload_pass_on(canon_ref *ref)
{
    if (one_in(4)) {
        canon_ref *duplicate = canon_ref_duplicate(ref);
        canon_ref_release(ref);
        ref = duplicate;
    }
    /* Each exchange pairs with the next, as a host's own hand-over would. */
    payload_release(atomic_exchange(&mailboxes[random_below(sized(MAILBOXES, 3))], ref));
}

void payload_release_passed(void)
{
    for (size_t i = 0; i < MAILBOXES; i++)
        payload_release(atomic_exchange(&mailboxes[i], NULL));
}
