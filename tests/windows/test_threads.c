/* Windows' own threads, its fibers, and a DLL that is freed under its threads. */
#include <windows.h>

#include "reclaim/record.h"
#include "support/data.h"
#include "support/gate.h"

static void use_library(canon_context *context)
{
    canon_string *string = NULL;
    if (canon_intern(context, canon_text("MatMul"), &string) != CANON_OK)
        abort();
    canon_string_release(string);
}

static void join(HANDLE thread)
{
    assert_int_equal(WaitForSingleObject(thread, INFINITE), WAIT_OBJECT_0);
    DWORD result = 0;
    assert_true(GetExitCodeThread(thread, &result) && CloseHandle(thread));
    assert_int_equal(result, TRUE);
}

static DWORD WINAPI use_and_end(void *context)
{
    use_library(context);
    return this_thread != NULL;
}

static void test_a_thread_that_ends_gives_its_record_back(void **state)
{
    struct fixture *f = *state;
    use_library(f->context);
    size_t before = records_in_use();
    for (int i = 0; i < 20; i++)
        join(CreateThread(NULL, 0, use_and_end, f->context, 0, NULL));
    assert_int_equal(records_in_use(), before);
}

static void *first_fiber;

static void WINAPI use_and_switch_back(void *context)
{
    use_library(context);
    SwitchToFiber(first_fiber);
}

static DWORD WINAPI outlive_a_fiber(void *context)
{
    first_fiber = ConvertThreadToFiber(NULL);
    void *fiber = CreateFiber(0, use_and_switch_back, context);
    SwitchToFiber(fiber);
    struct thread *record = this_thread;
    size_t in_use = records_in_use();
    DeleteFiber(fiber);
    return record && this_thread == record && records_in_use() == in_use;
}

static void test_a_record_belongs_to_the_thread_and_not_to_the_fiber_that_took_it(void **state)
{
    struct fixture *f = *state;
    size_t before = records_in_use();
    join(CreateThread(NULL, 0, outlive_a_fiber, f->context, 0, NULL));
    assert_int_equal(records_in_use(), before);
}

#define IN_DLL(name) ((__typeof__(name) *)(void (*)(void))GetProcAddress(dll, #name))

static HMODULE dll;
static struct gate started, loaded, used, freed;

static DWORD WINAPI use_dll_and_outlive_it(void *unused)
{
    (void)unused;
    gate_open(&started);
    gate_wait(&loaded);
    canon_context *context = NULL;
    bool worked = IN_DLL(canon_context_create)(NULL, &context) == CANON_OK &&
                  IN_DLL(canon_context_trim)(context) == CANON_OK &&
                  IN_DLL(canon_context_destroy)(context) == CANON_OK;
    gate_open(&used);
    gate_wait(&freed);
    return worked;
}

static void test_the_dll_serves_an_older_thread_and_may_be_freed_under_it(void **state)
{
    (void)state;
    HANDLE thread = CreateThread(NULL, 0, use_dll_and_outlive_it, NULL, 0, NULL);
    gate_wait(&started);
    dll = LoadLibraryA(DLL_PATH);
    assert_non_null(dll);
    assert_null(GetProcAddress(dll, "os_wait"));
    gate_open(&loaded);
    gate_wait(&used);
    assert_true(FreeLibrary(dll));
    gate_open(&freed);
    join(thread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_a_thread_that_ends_gives_its_record_back),
        fixture_test(test_a_record_belongs_to_the_thread_and_not_to_the_fiber_that_took_it),
        cmocka_unit_test(test_the_dll_serves_an_older_thread_and_may_be_freed_under_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
