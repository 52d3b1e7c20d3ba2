// A small inference server on oneDNN, timed with canon and with its rivals. README.md has the method.
#include <algorithm>
#include <charconv>
#include <cinttypes>

#include <getopt.h>

#include "contest.hpp"

namespace
{

const char *const usage = R"(usage: onednn [OPTION...]
Serves the same requests with canon, with oneDNN's primitive cache and with LRU caches, in equal room.
Exits with 1 on a wrong result or a broken bound.

  --workload NAME  only mixed, mixed-roomy, loop-80 or loop-160
  --cache NAME     only canon, onednn, mutex or per-thread
  --requests N     in each run; default: the workload's
  --room N         in kernels; default: the workload's
  --workers N      default: the workload's
  --rounds N       runs of each cache; default 3
  --trace FILE     the events of `mixed`, for Perfetto; default onednn-trace.json
  --metrics FILE   its statistics, for Prometheus; default onednn-metrics.prom
  --plant FAULT    short-key or no-reservation, to see the checks fail
)";

struct Workload {
    const char *name;
    int looping_layers; // 0 for mixed traffic
    uint64_t requests, room, workers;
};

const Workload workloads[] = {{"mixed", 0, 4000, 256, 2},
                              {"mixed-roomy", 0, 4000, 1024, 2},
                              {"loop-80", 80, 40, 64, 1},
                              {"loop-160", 160, 20, 64, 1}};

struct Cache {
    const char *name;
    Entrant entrant;
};

const Cache caches[] = {{"canon", Entrant::canon},
                        {"onednn", Entrant::onednn},
                        {"mutex", Entrant::shared_lru},
                        {"per-thread", Entrant::lru_in_each_thread}};

// Where one is null or 0, the default holds.
struct Settings {
    const Workload *workload = nullptr;
    const Cache *cache = nullptr;
    uint64_t requests = 0, room = 0, workers = 0, rounds = 3;
    std::string trace_path = "onednn-trace.json", metrics_path = "onednn-metrics.prom";
    Fault fault = Fault::none;
};

struct Row {
    Cache cache;
    std::vector<Outcome> outcomes;
};

[[noreturn]] void refuse(const std::string &why)
{
    std::fprintf(stderr, "onednn: %s; see --help\n", why.c_str());
    std::exit(2);
}

uint64_t number(const char *name, std::string_view text, uint64_t least, uint64_t most)
{
    uint64_t value = 0;
    auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (failure != std::errc() || end != text.data() + text.size() || value < least || value > most)
        refuse(std::string(name) + " takes a number from " + std::to_string(least) + " to " +
               std::to_string(most));
    return value;
}

template <class Choice, size_t count>
const Choice *choose(const Choice (&choices)[count], const char *what, std::string_view name)
{
    for (const Choice &choice : choices)
        if (name == choice.name)
            return &choice;
    refuse(std::string("there is no ") + what + " '" + std::string(name) + "'");
}

Fault fault(std::string_view name)
{
    if (name != "short-key" && name != "no-reservation")
        refuse("--plant takes short-key or no-reservation");
    return name == "short-key" ? Fault::short_key : Fault::no_reservation;
}

Settings parse(int argc, char **argv)
{
    const option options[] = {{"requests", required_argument, nullptr, 'n'},
                              {"rounds", required_argument, nullptr, 'r'},
                              {"workers", required_argument, nullptr, 'w'},
                              {"room", required_argument, nullptr, 'k'},
                              {"workload", required_argument, nullptr, 'l'},
                              {"cache", required_argument, nullptr, 'c'},
                              {"trace", required_argument, nullptr, 't'},
                              {"metrics", required_argument, nullptr, 'm'},
                              {"plant", required_argument, nullptr, 'p'},
                              {"help", no_argument, nullptr, 'h'},
                              {}};
    Settings settings;
    for (int letter; (letter = getopt_long(argc, argv, "h", options, nullptr)) != -1;) {
        switch (letter) {
        case 'n':
            settings.requests = number("--requests", optarg, 2, 10000000);
            break;
        case 'r':
            settings.rounds = number("--rounds", optarg, 1, 1000);
            break;
        case 'w':
            settings.workers = number("--workers", optarg, 1, 256);
            break;
        case 'k':
            settings.room = number("--room", optarg, 1, 2048);
            break;
        case 'l':
            settings.workload = choose(workloads, "workload", optarg);
            break;
        case 'c':
            settings.cache = choose(caches, "cache", optarg);
            break;
        case 't':
            settings.trace_path = optarg;
            break;
        case 'm':
            settings.metrics_path = optarg;
            break;
        case 'p':
            settings.fault = fault(optarg);
            break;
        case 'h':
            std::fputs(usage, stdout);
            std::exit(0);
        default:
            refuse("bad option");
        }
    }
    if (optind < argc)
        refuse(std::string("unexpected argument '") + argv[optind] + "'");
    return settings;
}

void verify(const Contest &contest, const Row &row, const Outcome &outcome)
{
    auto require = [&](bool holds, const char *fault, uint64_t count, const char *unit) {
        if (!holds)
            throw std::runtime_error(std::string(row.cache.name) + ": " + fault + " (" +
                                     std::to_string(count) + " " + unit + ")");
    };
    const Served &served = outcome.served;
    require(served.wrong == 0, "wrong results", served.wrong, "requests");
    require(served.bytes_left_by_unloaded == 0, "the unloaded model kept memory",
            served.bytes_left_by_unloaded, "bytes");
    if (row.cache.entrant == Entrant::canon)
        require(outcome.peak_kernels <= contest.room, "the bound was broken", outcome.peak_kernels,
                "kernels");
}

struct Spread {
    double least, median, most;
};

template <class Measure> Spread spread(const Row &row, Measure measure)
{
    std::vector<double> values;
    for (const Outcome &outcome : row.outcomes)
        values.push_back(static_cast<double>(measure(outcome)));
    std::sort(values.begin(), values.end());
    return {values.front(), (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2, values.back()};
}

Spread rate_of(const Row &row)
{
    return spread(row,
                  [](auto &run) { return static_cast<double>(run.served.completed) / run.served.seconds; });
}

void print(const std::vector<Row> &rows)
{
    std::printf("  %-10s %23s %12s %8s %7s %8s %13s\n", "cache", "requests/s", "first's gain", "p99 ms",
                "builds", "refused", "resident MiB");
    for (const Row &row : rows) {
        Spread rate = rate_of(row);
        std::printf("  %-10s %7.0f (%6.0f-%6.0f) %12.2f %8.1f %7.0f %8.0f %13.1f\n", row.cache.name,
                    rate.median, rate.least, rate.most, rate_of(rows.front()).median / rate.median,
                    spread(row, [](auto &run) { return run.served.p99_ms; }).median,
                    spread(row, [](auto &run) { return run.builds; }).median,
                    spread(row, [](auto &run) { return run.served.refused; }).median,
                    spread(row, [](auto &run) { return run.peak_resident_bytes; }).most / 0x1p20);
    }
}

Contest make_contest(const Settings &settings, const Workload &workload)
{
    uint64_t requests = settings.requests ? settings.requests : workload.requests;
    Contest contest = {};
    contest.traffic = workload.looping_layers ? make_looping_traffic(workload.looping_layers, requests)
                                              : make_mixed_traffic(requests);
    contest.room = settings.room ? settings.room : workload.room;
    contest.workers = static_cast<unsigned>(settings.workers ? settings.workers : workload.workers);
    contest.fault = settings.fault;
    contest.watched = &workload == &workloads[0];
    contest.trace_path = settings.trace_path;
    contest.metrics_path = settings.metrics_path;
    return contest;
}

void compare(const Settings &settings, const Workload &workload)
{
    Contest contest = make_contest(settings, workload);
    std::vector<Row> rows;
    for (const Cache &cache : caches)
        if (!settings.cache || settings.cache == &cache)
            rows.push_back({cache, {}});
    for (uint64_t round = 0; round < settings.rounds; round++) {
        for (Row &row : rows) {
            row.outcomes.push_back(run(contest, row.cache.entrant));
            verify(contest, row, row.outcomes.back());
        }
    }
    for (Row &row : rows) {
        if (row.cache.entrant != Entrant::onednn)
            continue;
        uint64_t builds = count_onednn_builds(contest);
        for (Outcome &outcome : row.outcomes)
            outcome.builds = builds;
    }
    std::printf("\n%s: %zu requests, room for %" PRIu64 " kernels, workers: %u\n", workload.name,
                contest.traffic.requests.size(), contest.room, contest.workers);
    print(rows);
}

void compare_all(const Settings &settings)
{
    const dnnl::version_t *version = dnnl::version();
    std::printf("oneDNN %d.%d.%d; medians and ranges of %" PRIu64 " rounds\n", version->major, version->minor,
                version->patch, settings.rounds);
    for (const Workload &workload : workloads)
        if (!settings.workload || settings.workload == &workload)
            compare(settings, workload);
    std::puts("\nEvery result matched the reference, and canon kept its bound.");
}

} // namespace

int main(int argc, char **argv)
{
    try {
        compare_all(parse(argc, argv));
    } catch (const std::exception &failure) {
        die(failure);
    }
}
