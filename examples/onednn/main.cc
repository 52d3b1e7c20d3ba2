// A small inference server on oneDNN, timed with canon and with its rivals. README.md has the method.
#include <algorithm>
#include <charconv>
#include <cinttypes>
#include <thread>

#include <getopt.h>

#include "contest.hpp"

namespace
{

const char *const usage = R"(usage: onednn [OPTION...]
Serves the same requests with canon, with oneDNN's primitive cache and with a shared_mutex map.
Exits with 1 on a wrong result or a broken budget.

  --requests N    in each run; default 8000
  --rounds N      runs of each cache; default: as many as begin in 20 seconds
  --workers N     default: one for each CPU, and at most 8
  --budget MIB    for the kernels' weights; default 24
  --capacity N    of oneDNN's small cache; default: the most kernels that canon had
  --trace FILE    events, for Perfetto; default onednn-trace.json
  --metrics FILE  statistics, for Prometheus; default onednn-metrics.prom
  --plant FAULT   short-key or no-reservation, to see the checks fail
)";

struct Row {
    Entrant entrant;
    std::string name;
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

Fault fault(std::string_view name)
{
    if (name != "short-key" && name != "no-reservation")
        refuse("--plant takes short-key or no-reservation");
    return name == "short-key" ? Fault::short_key : Fault::no_reservation;
}

Settings parse(int argc, char **argv)
{
    const option options[] = {
        {"requests", required_argument, nullptr, 'n'}, {"rounds", required_argument, nullptr, 'r'},
        {"workers", required_argument, nullptr, 'w'},  {"budget", required_argument, nullptr, 'b'},
        {"capacity", required_argument, nullptr, 'c'}, {"trace", required_argument, nullptr, 't'},
        {"metrics", required_argument, nullptr, 'm'},  {"plant", required_argument, nullptr, 'p'},
        {"help", no_argument, nullptr, 'h'},           {}};
    Settings settings;
    settings.workers = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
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
        case 'b':
            settings.budget_mib = number("--budget", optarg, 1, 1 << 20);
            break;
        case 'c':
            settings.capacity = number("--capacity", optarg, 1, 1 << 20);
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

void verify(const Settings &settings, const Row &row, const Outcome &outcome)
{
    auto require = [&](bool holds, const char *fault, uint64_t count, const char *unit) {
        if (!holds)
            throw std::runtime_error(row.name + ": " + fault + " (" + std::to_string(count) + " " + unit +
                                     ")");
    };
    const Served &served = outcome.served;
    require(served.wrong == 0, "wrong results", served.wrong, "requests");
    require(served.bytes_left_by_unloaded == 0, "the unloaded model kept memory",
            served.bytes_left_by_unloaded, "bytes");
    if (row.entrant == Entrant::canon_in_budget)
        require(outcome.peak_device_bytes <= settings.budget_mib << 20, "the budget was broken",
                outcome.peak_device_bytes, "bytes");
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

void print(const Row &row)
{
    Spread rate =
        spread(row, [](auto &run) { return static_cast<double>(run.served.completed) / run.served.seconds; });
    Spread p99 = spread(row, [](auto &run) { return run.served.p99_ms; });
    std::printf("%-22s %6.0f (%5.0f-%5.0f) %6.2f (%5.2f-%5.2f) %7.0f %8.0f %12.1f %13.1f\n", row.name.c_str(),
                rate.median, rate.least, rate.most, p99.median, p99.least, p99.most,
                spread(row, [](auto &run) { return run.builds; }).median,
                spread(row, [](auto &run) { return run.served.refused; }).median,
                spread(row, [](auto &run) { return run.peak_device_bytes; }).most / 0x1p20,
                spread(row, [](auto &run) { return run.peak_resident_bytes; }).most / 0x1p20);
}

void compare(const Settings &settings)
{
    Contest contest = {settings, make_models(), make_requests(settings.requests)};
    Row rows[] = {{Entrant::canon_in_budget, "canon, " + std::to_string(settings.budget_mib) + " MiB", {}},
                  {Entrant::onednn_as_small, "oneDNN, ", {}},
                  {Entrant::canon_unbounded, "canon, no bound", {}},
                  {Entrant::onednn_default, "oneDNN, default size", {}},
                  {Entrant::map, "shared_mutex map", {}}};
    uint64_t small_capacity = 0;
    uint64_t rounds = 0;
    auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    for (; settings.rounds ? rounds < settings.rounds : std::chrono::steady_clock::now() < deadline;
         rounds++) {
        for (Row &row : rows) {
            row.outcomes.push_back(run(contest, row.entrant, small_capacity));
            verify(settings, row, row.outcomes.back());
            if (!small_capacity) {
                small_capacity = settings.capacity ? settings.capacity : row.outcomes.back().peak_kernels;
                rows[1].name += std::to_string(small_capacity) + " kernels";
            }
        }
    }
    for (Row *row : {&rows[1], &rows[3]}) {
        uint64_t builds = count_logged_builds(contest, row->entrant, small_capacity);
        for (Outcome &outcome : row->outcomes)
            outcome.builds = builds;
    }

    const dnnl::version_t *version = dnnl::version();
    std::printf("oneDNN %d.%d.%d; %" PRIu64 " requests, %" PRIu64 " workers; medians and ranges of %" PRIu64
                " rounds\n\n",
                version->major, version->minor, version->patch, settings.requests, settings.workers, rounds);
    std::printf("%-22s %20s %20s %7s %8s %12s %13s\n", "cache", "requests/s", "p99 ms", "builds", "refused",
                "weights MiB", "resident MiB");
    for (const Row &row : rows)
        print(row);
    std::printf("\nEvery result matched the reference, and the budget held.\nWrote %s and %s.\n",
                settings.trace_path.c_str(), settings.metrics_path.c_str());
}

} // namespace

int main(int argc, char **argv)
{
    try {
        compare(parse(argc, argv));
    } catch (const std::exception &failure) {
        die(failure);
    }
}
