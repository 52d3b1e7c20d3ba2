#include "contest.hpp"

#include <fstream>
#include <system_error>

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "observe.hpp"
#include "rivals.hpp"

namespace
{

void require(bool succeeded, const std::string &what)
{
    if (!succeeded)
        throw std::system_error(errno, std::generic_category(), what);
}

template <class Write> void write_file(const std::string &path, Write write)
{
    std::ofstream file(path);
    require(file.is_open(), "cannot write " + path);
    write(file);
    file.close();
    require(file.good(), "cannot write " + path);
}

Outcome serve(Contest &contest, Device &device, Kernels &kernels)
{
    Outcome outcome = {};
    Server server(device, contest.models, contest.requests, kernels);
    outcome.served = server.serve(static_cast<unsigned>(contest.settings.workers));
    outcome.builds = kernels.builds();
    outcome.peak_device_bytes = device.peak_bytes;
    outcome.peak_kernels = device.peak_packings;
    return outcome;
}

Outcome serve_in_budget(Contest &contest, Device &device)
{
    const Settings &settings = contest.settings;
    Trace trace;
    canon::cache_options options;
    options.max_bytes = settings.budget_mib << 20;
    options.watch = [&](const canon_event &event) { trace.record(event, device.total_bytes); };
    CanonKernels kernels(options, settings.fault);
    Outcome outcome = serve(contest, device, kernels);
    kernels.cache().trim(); // a drop is reported when its kernel is destroyed, and evictions wait for a batch
    write_file(settings.trace_path, [&](std::ostream &out) { trace.write(out); });
    write_file(settings.metrics_path, [&](std::ostream &out) { write_metrics(out, kernels); });
    return outcome;
}

Outcome serve_with(Contest &contest, Entrant entrant, uint64_t small_capacity)
{
    Device device;
    // The others must not be helped by oneDNN's cache, which would also keep their evicted code alive.
    if (entrant != Entrant::onednn_default)
        dnnl::set_primitive_cache_capacity(
            entrant == Entrant::onednn_as_small ? static_cast<int>(small_capacity) : 0);
    if (entrant == Entrant::canon_in_budget)
        return serve_in_budget(contest, device);
    if (entrant == Entrant::canon_unbounded) {
        CanonKernels kernels({CANON_UNLIMITED, CANON_UNLIMITED, nullptr, nullptr}, Fault::none);
        return serve(contest, device, kernels);
    }
    return serve(contest, device, *(entrant == Entrant::map ? make_map_kernels() : make_onednn_kernels()));
}

template <class Run> Outcome in_new_process(Run run)
{
    void *shared = mmap(nullptr, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(shared != MAP_FAILED, "mmap");
    std::fflush(nullptr);
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        try {
            new (shared) Outcome(run());
        } catch (const std::exception &failure) {
            die(failure);
        }
        std::exit(0);
    }
    int status = 0;
    rusage usage = {};
    require(wait4(child, &status, 0, &usage) == child, "wait4");
    Outcome outcome = *static_cast<Outcome *>(shared);
    munmap(shared, sizeof(Outcome));
    if (status != 0)
        throw std::runtime_error(WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a run failed");
    outcome.peak_resident_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
    return outcome;
}

} // namespace

Outcome run(Contest &contest, Entrant entrant, uint64_t small_capacity)
{
    return in_new_process([&] { return serve_with(contest, entrant, small_capacity); });
}

uint64_t count_logged_builds(Contest &contest, Entrant entrant, uint64_t small_capacity)
{
    std::FILE *log = std::tmpfile();
    require(log, "cannot make a temporary file");
    in_new_process([&] {
        require(dup2(fileno(log), STDOUT_FILENO) >= 0, "dup2");
        dnnl::set_verbose(2);
        return serve_with(contest, entrant, small_capacity);
    });
    std::rewind(log);
    uint64_t builds = 0;
    for (char line[4096]; std::fgets(line, sizeof line, log);)
        builds += std::strstr(line, "create:cache_miss") && !std::strstr(line, ",reorder,");
    std::fclose(log);
    return builds;
}
