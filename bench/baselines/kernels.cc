#include "baselines/kernels.hpp"

extern "C" const subject mutex_kernels = KernelSubject<MutexCache>::as_subject();
extern "C" const subject sharded_kernels = KernelSubject<ShardedCache>::as_subject();
