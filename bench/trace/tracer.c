/* A Valgrind tool that logs what each marked operation does to memory. Valgrind's own Lackey cannot be
 * switched on and off, and takes minutes to log the filling of a cache. scripts/benchmarks.py reads the log:
 *
 *     B thread               an operation begins
 *     L line, S line         a load from, or a store to, this cache line
 *     A line                 an atomic change of it
 *     T count, U count       a call that takes a lock, or unlocks one, after so many instructions
 *     H count, M count       the operation ends, as a hit or a miss
 *
 * Most loads and stores that repeat one since the last B, T or U are left out. */
#include <pub_tool_basics.h>

#include <pub_tool_debuginfo.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_machine.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>

#include "marks.h"

static ThreadId traced = VG_INVALID_THREADID;
static unsigned long instructions;
static Addr lately_logged[2][256]; /* lines that were loaded, and stored */

/* Gathers an operation's records, since each VG_(printf) is a system call. */
static void log_record(HWord letter, unsigned long number)
{
    static HChar text[4096];
    static SizeT size;
    size += VG_(sprintf)(text + size, "%c %lu\n", (int)letter, number);
    if (letter == 'H' || letter == 'M' || size > sizeof text - 32) {
        VG_(printf)("%s", text);
        size = 0;
    }
    if (letter == 'B' || letter == 'T' || letter == 'U')
        VG_(memset)(lately_logged, 0, sizeof lately_logged);
}

static void on_instruction(HWord letter, HWord unused)
{
    (void)unused;
    if (traced != VG_(get_running_tid)())
        return;
    instructions++;
    if (letter)
        log_record(letter, instructions);
}

static void on_access(HWord letter, Addr address)
{
    if (address == MARKS_ADDRESS + MARK_BEGIN) {
        traced = VG_(get_running_tid)();
        instructions = 0;
        log_record('B', traced);
    } else if (address == MARKS_ADDRESS + MARK_HIT || address == MARKS_ADDRESS + MARK_MISS) {
        traced = VG_INVALID_THREADID;
        log_record(address == MARKS_ADDRESS + MARK_HIT ? 'H' : 'M', instructions);
    } else if (traced != VG_INVALID_THREADID && traced == VG_(get_running_tid)()) {
        Addr line = address / 64, *last = &lately_logged[letter != 'L'][line % 256];
        if (letter == 'A' || *last != line)
            log_record(letter, line);
        *last = line;
    }
}

/* The letter of the function that starts at `address`, or 0. */
static HWord letter_of_call(Addr address)
{
    static const struct {
        const HChar *pattern;
        HWord letter;
    } calls[] = {{"lock_acquire", 'T'},
                 {"lock_try", 'T'},
                 {"lock_release", 'U'},
                 {"pthread_mutex_lock", 'T'},
                 {"pthread_mutex_unlock", 'U'}};
    const HChar *name = NULL;
    if (!VG_(get_fnname_if_entry)(VG_(current_DiEpoch)(), address, &name))
        return 0;
    for (SizeT i = 0; i < sizeof calls / sizeof *calls; i++) {
        SizeT length = VG_(strlen)(calls[i].pattern);
        /* A symbol's version may follow. */
        if (VG_(strncmp)(name, calls[i].pattern, length) == 0 && (!name[length] || name[length] == '@'))
            return calls[i].letter;
    }
    return 0;
}

static void add_call(IRSB *block, void (*helper)(HWord, HWord), HWord letter, IRExpr *address, IRExpr *guard)
{
    IRDirty *call = unsafeIRDirty_0_N(0, "helper", VG_(fnptr_to_fnentry)((void *)(Addr)helper),
                                      mkIRExprVec_2(mkIRExpr_HWord(letter), address));
    if (guard)
        call->guard = guard;
    addStmtToIRSB(block, IRStmt_Dirty(call));
}

/* Whether an operation is under way as the block starts. Most blocks run outside one, and can skip their
 * calls. */
static IRExpr *add_test_of_tracing(IRSB *block)
{
    IRTemp thread = newIRTemp(block->tyenv, Ity_I32), tracing = newIRTemp(block->tyenv, Ity_I1);
    addStmtToIRSB(block, IRStmt_WrTmp(thread, IRExpr_Load(Iend_LE, Ity_I32, mkIRExpr_HWord((HWord)&traced))));
    IRExpr *none = IRExpr_Const(IRConst_U32(VG_INVALID_THREADID));
    addStmtToIRSB(block, IRStmt_WrTmp(tracing, IRExpr_Binop(Iop_CmpNE32, IRExpr_RdTmp(thread), none)));
    return IRExpr_RdTmp(tracing);
}

static void add_calls_for(IRSB *block, const IRStmt *statement, IRExpr *tracing)
{
    switch (statement->tag) {
    case Ist_IMark:
        add_call(block, on_instruction, letter_of_call(statement->Ist.IMark.addr), mkIRExpr_HWord(0),
                 tracing);
        break;
    case Ist_WrTmp:
        if (statement->Ist.WrTmp.data->tag == Iex_Load)
            add_call(block, on_access, 'L', statement->Ist.WrTmp.data->Iex.Load.addr, tracing);
        break;
    case Ist_LoadG:
        add_call(block, on_access, 'L', statement->Ist.LoadG.details->addr,
                 statement->Ist.LoadG.details->guard);
        break;
    case Ist_Store:
        add_call(block, on_access, 'S', statement->Ist.Store.addr, NULL);
        break;
    case Ist_StoreG:
        add_call(block, on_access, 'S', statement->Ist.StoreG.details->addr,
                 statement->Ist.StoreG.details->guard);
        break;
    case Ist_CAS:
        add_call(block, on_access, 'A', statement->Ist.CAS.details->addr, NULL);
        break;
    case Ist_LLSC:
        add_call(block, on_access, statement->Ist.LLSC.storedata ? 'A' : 'L', statement->Ist.LLSC.addr, NULL);
        break;
    case Ist_Dirty:
        if (statement->Ist.Dirty.details->mFx != Ifx_None)
            add_call(block, on_access, statement->Ist.Dirty.details->mFx == Ifx_Read ? 'L' : 'S',
                     statement->Ist.Dirty.details->mAddr, NULL);
        break;
    default:
        break;
    }
}

static IRSB *instrument(VgCallbackClosure *closure, IRSB *original, const VexGuestLayout *layout,
                        const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                        IRType host_word)
{
    (void)closure, (void)layout, (void)extents, (void)host, (void)guest_word, (void)host_word;
    IRSB *block = deepCopyIRSBExceptStmts(original);
    IRExpr *tracing = add_test_of_tracing(block);
    for (Int i = 0; i < original->stmts_used; i++) {
        addStmtToIRSB(block, original->stmts[i]);
        add_calls_for(block, original->stmts[i], tracing);
    }
    return block;
}

static void begin(void)
{
}

static void end(Int status)
{
    (void)status;
}

static void describe(void)
{
    VG_(details_name)("tracer");
    VG_(details_description)("a log of canon-bench's marked operations");
    VG_(details_copyright_author)("The canon authors");
    VG_(details_bug_reports_to)("canon");
    VG_(basic_tool_funcs)(begin, instrument, end);
}

VG_DETERMINE_INTERFACE_VERSION(describe)
