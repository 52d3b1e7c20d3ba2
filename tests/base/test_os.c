/* The contract of os.h, which each system's file must keep. */
#include "base/os.h"
#include "support/data.h"
#include "support/gate.h"

enum {
    SLEEPERS = 4,
    ROUNDS = 200
};

static void test_a_wait_ends_at_its_deadline_or_if_the_word_has_changed(void **state)
{
    (void)state;
    _Atomic uint32_t word = 1;
    os_wait(&word, 0, OS_NEVER);
    os_wait(&word, 0, OS_NEVER - 1);
    os_wait(&word, 1, 0);

    /* A wait that did not sleep would return thousands of times. */
    unsigned returns = 0;
    for (uint64_t deadline_ns = os_now_ns() + OS_SECOND_NS / 20; os_now_ns() < deadline_ns; returns++)
        os_wait(&word, 1, deadline_ns);
    assert_in_range(returns, 0, 100);
}

static _Atomic uint32_t turn;

static void *take_turns(void *own)
{
    for (uint32_t next = (uint32_t)(uintptr_t)own; next < SLEEPERS * ROUNDS; next += SLEEPERS) {
        for (uint32_t now = 0; (now = atomic_load(&turn)) != next;)
            os_wait(&turn, now, next % 2 ? OS_NEVER : OS_NEVER - 1);
        atomic_store(&turn, next + 1);
        os_wake(&turn, SLEEPERS);
    }
    return NULL;
}

static void test_no_wake_is_lost(void **state)
{
    (void)state;
    pthread_t threads[SLEEPERS];
    for (uintptr_t i = 0; i < SLEEPERS; i++)
        threads[i] = start_thread(take_turns, (void *)i);
    for (size_t i = 0; i < SLEEPERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(turn, SLEEPERS * ROUNDS);
}

static void test_the_clock_never_goes_back(void **state)
{
    (void)state;
    uint64_t last_now_ns = 0;
    for (int i = 0; i < 10000; i++) {
        uint64_t now_ns = os_now_ns();
        assert_true(now_ns >= last_now_ns);
        last_now_ns = now_ns;
    }
    assert_int_not_equal(os_random(), os_random());
}

static void test_mapped_memory_is_zeroed_to_its_last_byte(void **state)
{
    (void)state;
    size_t size = (3 << 20) + 1;
    for (int round = 0; round < 2; round++) {
        char *memory = os_map(size);
        assert_true(memory && memory[0] == 0 && memory[size - 1] == 0);
        memory[0] = memory[size - 1] = 1;
        os_unmap(memory, size);
    }
    assert_null(os_map((size_t)1 << 62));
}

static THREAD_LOCAL(uintptr_t, own_word);

static void *swap_own_word(void *next)
{
    uintptr_t first = PER_THREAD(own_word);
    PER_THREAD(own_word) = (uintptr_t)next;
    return (void *)first;
}

static void test_each_thread_has_its_own_variables_and_they_start_at_zero(void **state)
{
    (void)state;
    assert_null(swap_own_word((void *)7));
    for (int i = 0; i < 2; i++) {
        void *first = &first;
        pthread_join(start_thread(swap_own_word, (void *)9), &first);
        assert_null(first);
    }
    assert_int_equal(PER_THREAD(own_word), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_wait_ends_at_its_deadline_or_if_the_word_has_changed),
        cmocka_unit_test(test_no_wake_is_lost),
        cmocka_unit_test(test_the_clock_never_goes_back),
        cmocka_unit_test(test_mapped_memory_is_zeroed_to_its_last_byte),
        cmocka_unit_test(test_each_thread_has_its_own_variables_and_they_start_at_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
