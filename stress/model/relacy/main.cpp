/* Runs every scenario as written, which must pass. Then it weakens each ordering of lib/ in turn, and some
 * scenario must fail, unless the list of exceptions has a reason why none does. */
#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "model.h"

extern "C" site __start_sites[], __stop_sites[];
extern "C" const scenario __start_scenarios[], __stop_scenarios[];

namespace
{

constexpr unsigned AS_WRITTEN = 4000, FIRST_TRY = 50, LAST_TRY = 51200; /* executions of a scenario */
constexpr unsigned MOST_SECONDS = 300;

const scenario *const scenarios = __start_scenarios;
const size_t scenario_count = __stop_scenarios - __start_scenarios;

const char *const ORDERS[] = {"relaxed", "acquire", "release", "acq_rel", "seq_cst"};
const char *const OPERATIONS[] = {"load", "store", "fence", "exchange", "add",        "sub",
                                  "and",  "or",    "xor",   "swap",     "failed-swap"};

struct Weakening {
    std::string name;
    std::vector<site *> copies; /* an inline function has one in each file that uses it */
    order to;
};

/* For each site, a bit for each scenario that reaches it. Shared with the child processes. */
uint32_t *reached_by;

/* What following a stale pointer can end in. Any other signal means that the model ran out of time or room.
 */
bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGTRAP || signal == SIGFPE;
}

/* In a process of its own, since a scenario is prepared only once, and a weakened one may crash. */
bool passes(size_t number, unsigned executions, const Weakening *weakening)
{
    fflush(stdout);
    if (fork() == 0) {
        alarm(MOST_SECONDS);
        for (size_t i = 0; weakening && i < weakening->copies.size(); i++) {
            weakening->copies[i]->order = weakening->to;
            weakening->copies[i]->is_weakened = true;
        }
        bool passed = model_explore(&scenarios[number], executions, !weakening);
        for (const site *at = __start_sites; !weakening && at < __stop_sites; at++)
            reached_by[at - __start_sites] |= uint32_t{at->is_reached} << number;
        fflush(stdout);
        _exit(passed ? 0 : 1);
    }
    int status = 0;
    if (wait(&status) < 0 || (WIFSIGNALED(status) && !is_crash(WTERMSIG(status)))) {
        fprintf(stderr, "%s did not run to an end\n", scenarios[number].name);
        exit(2);
    }
    return status == 0;
}

std::vector<order> weaker_than(const site &at)
{
    bool only_reads = at.operation == OPERATION_LOAD || at.operation == OPERATION_FAILED_SWAP;
    switch (at.order) {
    case ORDER_RELAXED:
        return {};
    case ORDER_ACQ_REL:
        return {ORDER_ACQUIRE, ORDER_RELEASE};
    case ORDER_SEQ_CST:
        return {only_reads                        ? ORDER_ACQUIRE
                : at.operation == OPERATION_STORE ? ORDER_RELEASE
                                                  : ORDER_ACQ_REL,
                ORDER_RELAXED};
    default:
        return {ORDER_RELAXED};
    }
}

/* Their names have no line numbers, so that the exceptions outlast edits. */
std::vector<Weakening> list_weakenings()
{
    std::map<std::tuple<std::string, unsigned, operation, order>, std::vector<site *>> in_source;
    for (site *at = __start_sites; at < __stop_sites; at++)
        if (fnmatch("lib/*", at->file, 0) == 0 && at->order != ORDER_RELAXED)
            in_source[{at->file, at->line, at->operation, at->order}].push_back(at);
    std::vector<Weakening> weakenings;
    std::map<std::string, unsigned> seen;
    for (const auto &[where, copies] : in_source) {
        const site &at = *copies.front();
        std::string name = std::string(at.file) + " " + at.function + " " + OPERATIONS[at.operation];
        name += "#" + std::to_string(++seen[name]) + " " + ORDERS[at.order] + ">";
        for (order to : weaker_than(at))
            weakenings.push_back({name + ORDERS[to], copies, to});
    }
    return weakenings;
}

/* Says how it was found, or why not. */
bool is_found(const Weakening &weakening)
{
    uint32_t reaching = 0;
    for (const site *at : weakening.copies)
        reaching |= reached_by[at - __start_sites];
    for (unsigned executions = FIRST_TRY; executions <= LAST_TRY; executions *= 4) {
        for (size_t number = 0; number < scenario_count; number++) {
            if (reaching >> number & 1 && !passes(number, executions, &weakening)) {
                /* A long search may have met a fault that the code has as written. */
                if (executions > AS_WRITTEN && !passes(number, executions, nullptr))
                    exit(1);
                printf("%s: fails %s within %u\n", weakening.name.c_str(), scenarios[number].name,
                       executions);
                return true;
            }
        }
    }
    printf("%s: %s\n", weakening.name.c_str(), reaching ? "NOTHING FAILS" : "NO SCENARIO REACHES IT");
    return false;
}

bool matches(const std::string &pattern, const Weakening &weakening)
{
    return fnmatch(pattern.c_str(), weakening.name.c_str(), FNM_EXTMATCH) == 0;
}

/* Takes the exceptions out. False if one of them stands for nothing. */
bool remove_exceptions(const char *path, std::vector<Weakening> &weakenings)
{
    std::ifstream file(path);
    bool all_apply = file.is_open();
    for (std::string line; std::getline(file, line);) {
        if (line.empty() || line[0] == '#')
            continue;
        auto rest = std::remove_if(weakenings.begin(), weakenings.end(),
                                   [&](const Weakening &weakening) { return matches(line, weakening); });
        if (rest == weakenings.end()) {
            printf("%s: NO SUCH ORDERING, though %s lists it\n", line.c_str(), path);
            all_apply = false;
        }
        weakenings.erase(rest, weakenings.end());
    }
    return all_apply;
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fprintf(stderr, "usage: %s EXCEPTIONS [PATTERN]\n", argv[0]);
        return 2;
    }
    reached_by = static_cast<uint32_t *>(mmap(nullptr, sizeof *reached_by * (__stop_sites - __start_sites),
                                              PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    for (size_t number = 0; number < scenario_count; number++) {
        bool passed = passes(number, AS_WRITTEN, nullptr);
        printf("%s: %s as written\n", scenarios[number].name, passed ? "passes" : "FAILS");
        if (!passed)
            return 1;
    }

    std::vector<Weakening> weakenings = list_weakenings();
    size_t all = weakenings.size(), tried = 0, found = 0;
    bool all_apply = argc == 3 || remove_exceptions(argv[1], weakenings);
    for (const Weakening &weakening : weakenings) {
        if (argc == 2 || matches(argv[2], weakening)) {
            tried++;
            found += is_found(weakening);
        }
    }
    printf("%zu weakenings: %zu found, %zu not found, %zu not tried\n", all, found, tried - found,
           all - tried);
    return all_apply && tried && found == tried ? 0 : 1;
}
