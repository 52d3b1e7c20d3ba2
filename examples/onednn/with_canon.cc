#include "with_canon.hpp"

using namespace std::chrono_literals;

CanonKernels::CanonKernels(canon::cache_options options, Fault fault)
    : cache_(std::move(options)), fault_(fault)
{
    for (canon::owner &each : owners_)
        each = cache_.make_owner();
}

Step CanonKernels::run(Server &server, Job &job, Workspace &workspace)
{
    bool answered = job.answer.value || job.answer.claim || job.failure;
    if (!answered && !ask(server, job))
        return Step::parked;
    try {
        if (job.failure)
            std::rethrow_exception(std::exchange(job.failure, nullptr));
        if (job.answer.claim && !build(server, job, workspace))
            return Step::no_room;
    } catch (const canon::error &failure) {
        if (failure.status() != CANON_CLOSED)
            throw;
        job.answer.claim.abandon();
        return Step::refused;
    }
    canon::ref<Kernel> kernel = std::move(job.answer.value);
    kernel->run(job.activations, workspace);
    return Step::ran;
}

// Returns whether the answer is there. If another worker is building the kernel, this one moves on.
bool CanonKernels::ask(Server &server, Job &job)
{
    Shape key = server.shape(job);
    if (fault_ == Fault::short_key && server.layer(key).taps > 1)
        key.batch = 1;

    // The callback may run inside subscribe(), or later on another thread. Of the callback and this worker,
    // the second to set `half_met` carries the job on.
    job.half_met = false;
    auto deliver = [&server, &job](canon::answer<Shape, Kernel> answer, std::exception_ptr failure) {
        job.answer = std::move(answer);
        job.failure = std::move(failure);
        if (job.half_met.exchange(true))
            server.resume(job);
    };
    cache_.subscribe(key, deliver, owners_[key.model]);
    return job.half_met.exchange(true);
}

// Returns false, with the claim kept, if the kernels that are in use leave no room.
bool CanonKernels::build(Server &server, Job &job, Workspace &workspace)
{
    canon::claim<Shape, Kernel> &claim = job.answer.claim;
    canon::value_options options;
    options.bytes = kernel_bytes;
    if (fault_ != Fault::no_reservation && !claim.reserve(options.bytes))
        return false;
    auto start = std::chrono::steady_clock::now();
    std::unique_ptr<Kernel> kernel = server.build(claim.key(), workspace);
    options.cost = static_cast<uint64_t>((std::chrono::steady_clock::now() - start) / 1us);
    job.answer.value = claim.fulfil(std::move(kernel), options);
    return true;
}

// It does not drain the server: the model's requests in flight finish with the kernel that they hold, or are
// refused.
void CanonKernels::unload(Server & /*server*/, int model)
{
    if (!owners_[model].unload(60s))
        throw std::runtime_error("the model's kernels were still in use after a minute");
}

uint64_t CanonKernels::builds() const
{
    return cache_.stats().builds;
}
