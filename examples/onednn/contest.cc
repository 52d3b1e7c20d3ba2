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
    Server server(device, contest.traffic, kernels);
    outcome.served = server.serve(contest.workers);
    outcome.builds = kernels.builds();
    outcome.peak_kernels = device.peak_kernels;
    return outcome;
}

Outcome serve_with_canon(Contest &contest, Device &device)
{
    Trace trace;
    canon::cache_options options;
    options.max_bytes = (contest.room + 1) * kernel_bytes - 1; // the rest is for canon's own entries
    if (contest.watched)
        options.watch = [&](const canon_event &event) { trace.record(event, device.kernels); };
    CanonKernels kernels(options, contest.fault);
    Outcome outcome = serve(contest, device, kernels);
    if (contest.watched) {
        kernels.cache().trim(); // a drop is reported only when its kernel is destroyed
        write_file(contest.trace_path, [&](std::ostream &out) { trace.write(out); });
        write_file(contest.metrics_path, [&](std::ostream &out) { write_metrics(out, kernels); });
    }
    return outcome;
}

Outcome serve_with(Contest &contest, Entrant entrant)
{
    Device device;
    // The others must not be helped by oneDNN's cache, which would also keep their evicted code alive.
    dnnl::set_primitive_cache_capacity(entrant == Entrant::onednn ? static_cast<int>(contest.room) : 0);
    if (entrant == Entrant::canon)
        return serve_with_canon(contest, device);
    if (entrant == Entrant::onednn)
        return serve(contest, device, *make_onednn_kernels());
    size_t caches = entrant == Entrant::shared_lru ? 1 : contest.workers;
    return serve(contest, device, *make_lru_kernels(caches, contest.room));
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

Outcome run(Contest &contest, Entrant entrant)
{
    return in_new_process([&] { return serve_with(contest, entrant); });
}

uint64_t count_onednn_builds(Contest &contest)
{
    std::FILE *log = std::tmpfile();
    require(log, "cannot make a temporary file");
    in_new_process([&] {
        require(dup2(fileno(log), STDOUT_FILENO) >= 0, "dup2");
        dnnl::set_verbose(2);
        return serve_with(contest, Entrant::onednn);
    });
    std::rewind(log);
    uint64_t builds = 0;
    for (char line[4096]; std::fgets(line, sizeof line, log);)
        builds += std::strstr(line, "create:cache_miss") && !std::strstr(line, ",reorder,");
    std::fclose(log);
    return builds;
}
