/* C runs a cleanup for an exception only under -fexceptions. No pragma or attribute turns that on, and a host
 * that compiles the single file need not pass it. So without it, guarded_call() names a routine of ours in
 * its unwind table. The unwinder calls that with the bottom of the frame, in which the guard is found by its
 * mark. */
#include "base/guard.h"

#ifdef GUARD_BY_UNWIND_TABLE

enum {
    GUARD_FRAME_WORDS = 24 /* more than guarded_call()'s frame has, and too few to reach another's */
};

struct marked_guard {
    uintptr_t mark; /* the complement of its own address, until the call is over */
    void (*on_exception)(void *data);
    void *data;
};

/* AddressSanitizer would move the guard off the stack, and refuse the search. */
#define PLAIN_FRAME __attribute__((noinline, no_sanitize_address))

static PLAIN_FRAME void guard_trip(uintptr_t frame)
{
    for (size_t i = 0; i < GUARD_FRAME_WORDS; i++) {
        volatile struct marked_guard *guard = (struct marked_guard *)(frame + i * sizeof(uintptr_t));
        if (guard->mark == ~(uintptr_t)guard) {
            guard->mark = 0;
            guard->on_exception(guard->data);
            return;
        }
    }
}

#ifdef __SEH__

/* Named for unwinding alone, so it is not called in the search for a handler. */
static int guard_routine(void *exception, void *frame, void *context, void *dispatcher)
{
    (void)exception, (void)context, (void)dispatcher;
    guard_trip((uintptr_t)frame);
    return 1; /* ExceptionContinueSearch */
}

#define NAME_GUARD_ROUTINE() __asm__ volatile(".seh_handler %c0, @unwind" : : "i"(guard_routine))

#else

#include <unwind.h>

/* Weak, so that a host in C needs no unwinder. One that throws has it. */
#pragma weak _Unwind_GetCFA

static _Unwind_Reason_Code guard_routine(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                                         struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
    (void)version, (void)kind, (void)exception;
    if (actions & _UA_CLEANUP_PHASE && _Unwind_GetCFA)
        guard_trip(_Unwind_GetCFA(context));
    return _URC_CONTINUE_UNWIND;
}

/* 0x1b says that the address is relative, and has 32 bits. */
#ifdef __aarch64__
#define NAME_GUARD_ROUTINE() __asm__ volatile(".cfi_personality 0x1b, %0" : : "S"(guard_routine))
#else
#define NAME_GUARD_ROUTINE() __asm__ volatile(".cfi_personality 0x1b, %c0" : : "i"(guard_routine))
#endif

#endif

PLAIN_FRAME void guarded_call(void (*body)(void *data), void (*on_exception)(void *data), void *data)
{
    volatile struct marked_guard guard = {~(uintptr_t)&guard, on_exception, data};
    NAME_GUARD_ROUTINE();
    body(data);
    guard.mark = 0;
}

#endif
