#include "baselines/kernels.hpp"

namespace
{

// Adds kernel-held to a KernelSubject.
template <class Cache> struct HoldingSubject {
    using Plain = KernelSubject<Cache>;

    struct Held {
        std::array<Kernel, HELD_KERNELS> kernels;
        size_t next = 0;
    };

    static INLINE uint64_t fetch_and_hold(lane *lane, uint32_t number)
    {
        Held &held = *static_cast<Held *>(lane->local);
        Kernel &place = held.kernels[held.next++ % HELD_KERNELS];
        place = Plain::cache->get_or_build(lane, number);
        return place->number;
    }

    static void run(const task *task, lane *lane, size_t count)
    {
        if (task->operation == OP_KERNEL_HELD)
            loop_kernels(task, lane, count, fetch_and_hold);
        else
            Plain::run(task, lane, count);
    }

    static void enter(lane *lane)
    {
        lane->local = new Held;
    }

    static void leave(lane *lane)
    {
        delete static_cast<Held *>(lane->local);
    }

    static constexpr subject as_subject() noexcept
    {
        return {KERNEL_OPERATIONS, Plain::open, run, nullptr, enter, leave, nullptr};
    }
};

} // namespace

extern "C" const subject mutex_kernels = HoldingSubject<MutexCache>::as_subject();
extern "C" const subject sharded_kernels = HoldingSubject<ShardedCache>::as_subject();
