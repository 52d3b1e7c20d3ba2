/* Windows: a run is this program started again, which finds its plan beside the board. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#include "harness/run.h"
#include "harness/system.h"
#include "scenarios/scenarios.h"

#define HANDLE_VARIABLE "CANON_STRESS_BOARD"

struct shared {
    struct board board;
    struct plan plan;
    size_t scenario; /* its place in the list, since addresses differ */
};

static PROCESS_INFORMATION child;

void *system_allocate(size_t size, size_t alignment)
{
    return _aligned_malloc(size, alignment);
}

void system_free(void *memory)
{
    _aligned_free(memory);
}

int64_t system_allocated_bytes(void)
{
    return 0;
}

void system_run_if_child(void)
{
    const char *handle = getenv(HANDLE_VARIABLE);
    if (!handle)
        return;
    SetErrorMode(SEM_NOGPFAULTERRORBOX); /* a crash must end the process, and not wait for a click */
    struct shared *shared = MapViewOfFile((HANDLE)strtoull(handle, NULL, 10), FILE_MAP_WRITE, 0, 0, 0);
    if (!shared)
        fail("%s is set, but not by this program", HANDLE_VARIABLE);
    board = &shared->board;
    shared->plan.scenario = scenarios[shared->scenario];
    run_plan(&shared->plan);
    exit(EXIT_SUCCESS);
}

static bool report_code(const char *what, DWORD code)
{
    char text[16];
    (void)snprintf(text, sizeof text, "0x%lx", code);
    return report_failure(what, text);
}

static bool child_ends_within_a_second(void)
{
    return WaitForSingleObject(child.hProcess, 1000) != WAIT_TIMEOUT;
}

static bool start_and_watch(HANDLE mapping, unsigned threads)
{
    char handle[24];
    (void)snprintf(handle, sizeof handle, "%llu", (unsigned long long)mapping);
    SetEnvironmentVariableA(HANDLE_VARIABLE, handle);
    static wchar_t program[1 << 15];
    GetModuleFileNameW(NULL, program, COUNT_OF(program));
    (void)fflush(NULL);
    if (!CreateProcessW(program, NULL, NULL, NULL, TRUE, 0, NULL, NULL,
                        &(STARTUPINFOW){.cb = sizeof(STARTUPINFOW)}, &child))
        return report_code("cannot start a process: error ", GetLastError());

    DWORD status = EXIT_FAILURE;
    if (watch(threads, child_ends_within_a_second))
        GetExitCodeProcess(child.hProcess, &status);
    else
        TerminateProcess(child.hProcess, status);
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    return status > EXIT_FAILURE ? report_code("the run crashed: status ", status) : status == EXIT_SUCCESS;
}

bool supervise(const struct plan *plan, struct outcome *out_outcome)
{
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    HANDLE mapping =
        CreateFileMappingW(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE, 0, sizeof(struct shared), NULL);
    struct shared *shared = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    if (!shared)
        return report_code("cannot map memory: error ", GetLastError());
    board = &shared->board;
    shared->plan = *plan;
    while (scenarios[shared->scenario] != plan->scenario)
        shared->scenario++;
    bool passed = start_and_watch(mapping, plan->threads);
    *out_outcome = outcome_so_far(plan->threads);
    UnmapViewOfFile(shared);
    CloseHandle(mapping);
    return passed;
}
