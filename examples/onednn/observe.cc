#include "observe.hpp"

#include <iomanip>

#include <sys/syscall.h>
#include <unistd.h>

namespace
{

// No text here needs JSON's escapes: all of it is this program's own, or canon_status_text().
const char *reason_text(canon_miss reason)
{
    switch (reason) {
    case CANON_MISS_BUILDING:
        return "being built";
    case CANON_MISS_EVICTED:
        return "evicted";
    case CANON_MISS_INVALIDATED:
        return "invalidated";
    case CANON_MISS_NEVER_SEEN:
        return "never seen";
    default:
        return "other";
    }
}

void write_header(std::ostream &out, const char *name, const char *type, const char *help)
{
    out << "# HELP canon_" << name << ' ' << help << "\n# TYPE canon_" << name << ' ' << type << '\n';
}

template <class Number>
void write_metric(std::ostream &out, const char *name, const char *type, const char *help, Number value)
{
    write_header(out, name, type, help);
    out << "canon_" << name << ' ' << value << '\n';
}

} // namespace

void Trace::record(const canon_event &event, uint64_t live_kernels)
{
    if (!event.key)
        return;
    Record added = {event, canon::key_as<Shape>(*event.key), live_kernels, syscall(SYS_gettid)};
    std::lock_guard lock(mutex_);
    records_.push_back(added);
}

void Trace::write(std::ostream &out) const
{
    out << std::fixed << std::setprecision(3) << R"({"traceEvents":[)" << '\n'
        << R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"kernel cache"}})";
    size_t spans = 0;
    for (const Record &each : records_) {
        const canon_event &event = each.event;
        auto begin = [&](char phase, const char *name, uint64_t time_ns) -> std::ostream & {
            return out << ",\n{\"ph\":\"" << phase << R"(","cat":"canon","name":")" << name
                       << R"(","pid":1,"tid":)" << each.thread << R"(,"ts":)"
                       << static_cast<double>(time_ns) / 1e3;
        };
        auto end = [&](const char *field, const char *text) {
            out << R"(,"args":{"kernel":")" << name_of(each.shape) << R"(",")" << field << R"(":")" << text
                << "\"}}";
        };
        // Asynchronous, because a claim or a subscription may end on another thread than it began on.
        auto span = [&](const char *name) {
            begin('b', name, event.time_ns - event.duration_ns) << R"(,"id":)" << ++spans;
            end("status", canon_status_text(event.status));
            begin('e', name, event.time_ns) << R"(,"id":)" << spans << '}';
        };

        if (event.kind == CANON_EVENT_MISS) {
            begin('i', "miss", event.time_ns);
            end("reason", reason_text(event.reason));
        } else if (event.kind == CANON_EVENT_DROPPED) {
            begin('i', "drop", event.time_ns);
            end("cause", event.cause == CANON_CAUSE_EVICTED ? "evicted" : "unloaded");
        } else if (event.kind == CANON_EVENT_BUILD_ENDED || event.kind == CANON_EVENT_FAILURE) {
            span("build");
        } else if (event.kind == CANON_EVENT_WAIT) {
            span("wait");
        }
        begin('C', "device", event.time_ns) << R"(,"args":{"kernels":)" << each.live_kernels << "}}";
    }
    out << "\n]}\n";
}

void write_metrics(std::ostream &out, const CanonKernels &kernels)
{
    canon_cache_stats stats = kernels.cache().stats();
    write_metric(out, "hits_total", "counter", "Lookups that found a kernel.", stats.hits);
    write_metric(out, "misses_total", "counter", "Lookups that found none at once.", stats.misses);
    write_metric(out, "builds_total", "counter", "Builds that made a kernel.", stats.builds);
    write_metric(out, "failures_total", "counter", "Builds that failed.", stats.failures);
    write_metric(out, "waits_total", "counter", "Lookups that shared another's build.", stats.waits);
    write_metric(out, "build_seconds_total", "counter", "Time from claims to their ends.",
                 static_cast<double>(stats.build_ns) / 1e9);
    write_metric(out, "wait_seconds_total", "counter", "Time that requests were parked.",
                 static_cast<double>(stats.wait_ns) / 1e9);
    write_metric(out, "entries", "gauge", "Kernels in the cache.", stats.entries);
    write_metric(out, "bytes", "gauge", "Their memory, with the cache's own.", stats.bytes);
    write_metric(out, "max_bytes", "gauge", "The budget.", stats.max_bytes);

    write_header(out, "drops_total", "counter", "Kernels that left the cache.");
    out << "canon_drops_total{cause=\"evicted\"} " << stats.evictions << '\n'
        << "canon_drops_total{cause=\"invalidated\"} " << stats.invalidations << '\n';
    write_header(out, "model_bytes", "gauge", "The memory of each model's kernels.");
    for (int model = 0; model < model_count; model++)
        out << "canon_model_bytes{model=\"" << model << "\"} " << kernels.owner(model).usage().bytes << '\n';
}
