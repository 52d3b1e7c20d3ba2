/* `canon store`: looks after the folder of a store. */
#include <ctype.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include <canon/store.h>

#include "command.h"
#include "store_server.h"

enum {
    OPTION_MAX_BYTES,
    OPTION_REMOVE
};

enum {
    SHOWN_VALUE_BYTES = 64,
    SHOWN_SALT_BYTES = 60,
    SHOWN_SALTS = 8,
    PROGRESS_MS = 100
};

struct salt_count {
    canon_string *salt;
    uint64_t entries;
};

struct job {
    const struct action *action;
    canon_context *context;
    uint64_t max_bytes;
    bool has_max_bytes, removes_damaged;

    uint64_t visited, damaged, newer, unreadable, build_ns, oldest_ns, newest_ns;
    struct salt_count salts[SHOWN_SALTS];
    uint64_t entries_of_other_salts;

    bool has_terminal, shows_progress;
    int64_t progress_ms;
};

struct action {
    const char *name;
    canon_store_depth depth;
    bool tidy;
    canon_store_verdict (*visit)(struct job *job, const canon_store_entry *entry,
                                 const canon_store_usage *usage);
    enum exit_status (*conclude)(const struct job *job, const canon_store_usage *usage); /* may be NULL */
};

struct text {
    char text[32];
};

static struct text size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024; unit++)
        size /= 1024;
    struct text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit ? 1 : 0, size, units[unit]);
    return out;
}

static struct text time_text(uint64_t ns)
{
    time_t seconds = (time_t)(ns / 1000000000);
    struct tm parts;
    struct text out = {"?"};
    if (localtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, "%F %T", &parts);
    return out;
}

/* A number of bytes, with an optional K, M, G or T for powers of 1024, and then B or iB. */
static bool parse_size(const char *text, uint64_t *out)
{
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(text, &end);
    if (!isdigit((unsigned char)*text) || end != text + strspn(text, "0123456789."))
        return false;
    end += *end == ' ';
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1024) << 10 * (unit - units));
        end += end[1] == 'i' ? 2 : 1;
    }
    *out = size < (double)UINT64_MAX ? (uint64_t)size : CANON_UNLIMITED;
    return !*end || strcasecmp(end, "B") == 0;
}

static void hide_progress(struct job *job)
{
    if (job->shows_progress)
        fputs("\r\033[K", stderr);
    job->shows_progress = false;
}

static void show_progress(struct job *job, const canon_store_usage *usage)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!job->has_terminal || ms < job->progress_ms + PROGRESS_MS)
        return;
    job->progress_ms = ms;
    job->shows_progress = true;
    fprintf(stderr, "\r\033[K%s: %" PRIu64 " of %" PRIu64 " entries", job->action->name, job->visited,
            usage->entries + usage->removed_entries);
}

/* A key's name may be any bytes, such as a kernel's source. */
static void print_as_one_line(canon_bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        putchar(iscntrl((unsigned char)text.data[i]) ? ' ' : text.data[i]);
    putchar('\n');
}

static void print_key(const struct job *job, const canon_store_entry *entry)
{
    canon_print_options options = {sizeof options, .max_value_bytes = SHOWN_VALUE_BYTES};
    canon_string *text = NULL;
    if (entry->key && canon_key_print(job->context, entry->key, &options, &text, NULL) == CANON_OK)
        print_as_one_line(canon_string_bytes(text));
    else
        printf("(%s: %s)\n", entry->path, entry->error ? entry->error->message : "the key cannot be printed");
    canon_string_release(text);
}

static canon_store_verdict list_entry(struct job *job, const canon_store_entry *entry,
                                      const canon_store_usage *usage)
{
    (void)usage;
    hide_progress(job);
    if (job->visited == 1)
        printf("%-19s %10s %10s  %-8s  %s\n", "last used", "size", "build", "name", "key");
    printf("%-19s %10s %8.3f s  %.8s  ", time_text(entry->used_ns).text, size_text(entry->bytes).text,
           (double)entry->build_ns / 1e9, strchr(entry->path, '/') + 1);
    print_key(job, entry);
    return ferror(stdout) ? CANON_STORE_STOP : CANON_STORE_KEEP;
}

static void count_salt(struct job *job, canon_bytes bytes)
{
    canon_string *salt = NULL;
    canon_intern(job->context, bytes, &salt);
    for (struct salt_count *each = job->salts; salt && each < job->salts + SHOWN_SALTS; each++) {
        if (!each->salt)
            each->salt = canon_string_retain(salt);
        if (each->salt == salt) {
            each->entries++;
            canon_string_release(salt);
            return;
        }
    }
    job->entries_of_other_salts++;
    canon_string_release(salt);
}

static canon_store_verdict count_entry(struct job *job, const canon_store_entry *entry,
                                       const canon_store_usage *usage)
{
    (void)usage;
    if (job->visited == 1)
        job->oldest_ns = entry->used_ns;
    job->newest_ns = entry->used_ns;
    job->build_ns += entry->build_ns;
    if (entry->key)
        count_salt(job, entry->salt);
    else
        job->unreadable++;
    return CANON_STORE_KEEP;
}

static void print_salt(const struct salt_count *count)
{
    canon_bytes salt = canon_string_bytes(count->salt);
    printf("salt         %" PRIu64 " with \"", count->entries);
    for (size_t i = 0; i < salt.size && i < SHOWN_SALT_BYTES; i++) {
        unsigned char byte = (unsigned char)salt.data[i];
        putchar(isprint(byte) ? byte : ' ');
    }
    puts(salt.size > SHOWN_SALT_BYTES ? "\"..." : "\"");
}

static void print_trouble(const canon_store_usage *usage)
{
    if (usage->obstacle.message[0])
        printf("problem      %s\n", usage->obstacle.message);
    if (usage->failed_ns) {
        printf("failed save  %s: ", time_text(usage->failed_ns).text);
        print_as_one_line(canon_text(usage->failure.message));
    }
}

static enum exit_status print_stats(const struct job *job, const canon_store_usage *usage)
{
    printf("entries      %" PRIu64 "\n", usage->entries);
    printf("size         %s (%" PRIu64 " bytes)\n", size_text(usage->bytes).text, usage->bytes);
    if (usage->max_bytes)
        printf("bound        %s\n",
               usage->max_bytes == CANON_UNLIMITED ? "none" : size_text(usage->max_bytes).text);
    printf("build time   %.3f s\n", (double)job->build_ns / 1e9);
    if (job->visited) {
        printf("oldest use   %s\n", time_text(job->oldest_ns).text);
        printf("newest use   %s\n", time_text(job->newest_ns).text);
    }
    printf("unreadable   %" PRIu64 "\n", job->unreadable);
    printf("leftovers    %" PRIu64 "\n", usage->leftovers);
    for (size_t i = 0; i < SHOWN_SALTS && job->salts[i].salt; i++)
        print_salt(&job->salts[i]);
    if (job->entries_of_other_salts)
        printf("salt         %" PRIu64 " with others\n", job->entries_of_other_salts);
    print_trouble(usage);
    return EXIT_OK;
}

static canon_store_verdict verify_entry(struct job *job, const canon_store_entry *entry,
                                        const canon_store_usage *usage)
{
    (void)usage;
    if (entry->status == CANON_OK)
        return CANON_STORE_KEEP;
    hide_progress(job);
    printf("%s: %s\n", entry->path, entry->error->message);
    job->damaged += entry->status == CANON_MALFORMED;
    job->newer += entry->status == CANON_UNSUPPORTED;
    job->unreadable += entry->status != CANON_MALFORMED && entry->status != CANON_UNSUPPORTED;
    return job->removes_damaged && entry->status == CANON_MALFORMED ? CANON_STORE_REMOVE : CANON_STORE_KEEP;
}

static enum exit_status conclude_verifying(const struct job *job, const canon_store_usage *usage)
{
    printf("checked %" PRIu64 ", damaged %" PRIu64 ", newer %" PRIu64 ", unreadable %" PRIu64, job->visited,
           job->damaged, job->newer, job->unreadable);
    if (job->removes_damaged)
        printf(", removed %" PRIu64, usage->removed_entries);
    putchar('\n');
    return job->unreadable || job->damaged > usage->removed_entries ? EXIT_BAD_INPUT : EXIT_OK;
}

static canon_store_verdict prune_entry(struct job *job, const canon_store_entry *entry,
                                       const canon_store_usage *usage)
{
    (void)entry;
    uint64_t recorded = usage->max_bytes ? usage->max_bytes : CANON_UNLIMITED;
    return usage->bytes > (job->has_max_bytes ? job->max_bytes : recorded) ? CANON_STORE_REMOVE
                                                                           : CANON_STORE_STOP;
}

static canon_store_verdict clear_entry(struct job *job, const canon_store_entry *entry,
                                       const canon_store_usage *usage)
{
    (void)job, (void)entry, (void)usage;
    return CANON_STORE_REMOVE;
}

static enum exit_status conclude_removing(const struct job *job, const canon_store_usage *usage)
{
    (void)job;
    printf("removed %" PRIu64 " (%s), kept %" PRIu64 " (%s), leftovers removed %" PRIu64 "\n",
           usage->removed_entries, size_text(usage->removed_bytes).text, usage->entries,
           size_text(usage->bytes).text, usage->leftovers);
    return EXIT_OK;
}

static const struct action actions[] = {
    {"list", CANON_STORE_READ_KEYS, false, list_entry, NULL},
    {"stats", CANON_STORE_READ_KEYS, false, count_entry, print_stats},
    {"verify", CANON_STORE_READ_ALL, false, verify_entry, conclude_verifying},
    {"prune", CANON_STORE_READ_NOTHING, true, prune_entry, conclude_removing},
    {"clear", CANON_STORE_READ_NOTHING, true, clear_entry, conclude_removing},
};

static canon_store_verdict visit(void *user, const canon_store_entry *entry, const canon_store_usage *usage)
{
    struct job *job = user;
    job->visited++;
    show_progress(job, usage);
    return job->action->visit(job, entry, usage);
}

static enum exit_status read_arguments(const struct invocation *invocation, struct job *job)
{
    const struct command *command = invocation->command;
    if (invocation->operand_count == 0)
        return bad_usage(command, "expected list, stats, verify, prune or clear");
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++)
        if (strcmp(invocation->operands[0], actions[i].name) == 0)
            job->action = &actions[i];
    if (!job->action)
        return bad_usage(command, "expected list, stats, verify, prune or clear before the folder");
    if (invocation->operand_count > 2)
        return bad_usage(command, "expected one folder");
    /* An unset variable in a script must not empty the default folder. */
    if (invocation->operand_count < 2 && job->action->tidy)
        return bad_usage(command,
                         "%s needs a folder; the default ones are in ${XDG_CACHE_HOME:-~/.cache}/canon",
                         job->action->name);

    const char *max_bytes = invocation->values[OPTION_MAX_BYTES];
    job->has_max_bytes = max_bytes != NULL;
    job->removes_damaged = invocation->values[OPTION_REMOVE] != NULL;
    if (job->has_max_bytes && job->action->visit != prune_entry)
        return bad_usage(command, "--max-bytes is for prune");
    if (job->removes_damaged && job->action->visit != verify_entry)
        return bad_usage(command, "--remove is for verify");
    if (max_bytes && !parse_size(max_bytes, &job->max_bytes))
        return bad_usage(command, "--max-bytes is a size such as 500M or 2G, not '%s'", max_bytes);
    return EXIT_OK;
}

/* `job` is a copy, so each folder has counts of its own. */
static enum exit_status run_on_folder(struct job job, const char *folder)
{
    canon_store_survey survey = {sizeof survey, job.action->depth, job.action->tidy, visit, &job};
    canon_store_usage usage = {.size = sizeof usage};
    canon_error error;
    canon_status status = canon_store_survey_folder(job.context, folder, &survey, &usage, &error);
    hide_progress(&job);
    enum exit_status result = EXIT_OK;
    if (status != CANON_OK)
        result = bad_input("%s", error.message);
    else if (job.action->conclude)
        result = job.action->conclude(&job, &usage);
    for (size_t i = 0; i < SHOWN_SALTS; i++)
        canon_string_release(job.salts[i].salt);
    return result;
}

/* Adds the paths in `folder` that match. The folder's own name is no pattern. */
static void find_in(const char *folder, const char *pattern, glob_t *found)
{
    char whole[2 * PATH_MAX + 256], *end = whole;
    for (const char *at = folder; *at && at < folder + PATH_MAX; *end++ = *at++)
        if (strchr("*?[\\", *at))
            *end++ = '\\';
    snprintf(end, 256, "/%s", pattern);
    glob(whole, found->gl_pathc ? GLOB_APPEND : 0, NULL, found);
}

/* The default folders are PROGRAM/ID, where an ID is 16 hex digits. */
#define FOUR_DIGITS "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define ID_PATTERN FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS FOUR_DIGITS "/"

/* On the folder, and on each default folder that lies in it. */
static enum exit_status run_on_folders(const struct job *job, const char *folder)
{
    glob_t inner = {0}, own = {0};
    if (folder && *folder) {
        find_in(folder, ID_PATTERN, &inner);
        find_in(folder, "*/" ID_PATTERN, &inner);
        find_in(folder, "canon.lock", &own);
    }
    enum exit_status result = own.gl_pathc || !inner.gl_pathc ? run_on_folder(*job, folder) : EXIT_OK;
    for (size_t i = 0; i < inner.gl_pathc; i++) {
        fputs(i || own.gl_pathc ? "\nfolder       " : "folder       ", stdout);
        print_as_one_line(canon_text(inner.gl_pathv[i]));
        if (run_on_folder(*job, inner.gl_pathv[i]) != EXIT_OK)
            result = EXIT_BAD_INPUT;
    }
    globfree(&inner);
    globfree(&own);
    return result;
}

static bool is_turned_off(void)
{
    const char *chosen = getenv("CANON_STORE");
    return chosen && strcasecmp(chosen, "off") == 0;
}

/* What is meant without a folder. NULL leaves it to the library to say that there is no home. */
static const char *default_place(char path[PATH_MAX])
{
    const char *chosen = getenv("CANON_STORE"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen && *chosen && !is_turned_off())
        return chosen;
    if (caches && *caches == '/')
        snprintf(path, PATH_MAX, "%s/canon", caches);
    else if (home && *home == '/')
        snprintf(path, PATH_MAX, "%s/.cache/canon", home);
    else
        return NULL;
    return path;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct job job = {.context = invocation->context, .has_terminal = isatty(STDERR_FILENO)};
    enum exit_status result = read_arguments(invocation, &job);
    if (result != EXIT_OK || !job.action)
        return result;
    char path[PATH_MAX];
    const char *place = invocation->operand_count > 1 ? invocation->operands[1] : default_place(path);
    if (job.action->visit != count_entry)
        return run_on_folders(&job, place);
    if (is_turned_off())
        puts("problem      CANON_STORE=off turns every store off");
    bool is_url = place && (strstr(place, "://") || strncmp(place, "unix:", 5) == 0);
    return is_url ? store_try_server(job.context, place) : run_on_folders(&job, place);
}

const struct command store_command = {
    .name = "store",
    .summary = "list, check and prune the folder of a store",
    .usage = "list|stats|verify|prune|clear [OPTION...] FOLDER",
    .help = "Looks after the folder in which libcanon-store keeps what processes have built.\n"
            "Each action is safe beside running processes, and touches only the store's files.\n"
            "Each also covers the programs' default folders that lie in FOLDER. Without one, the\n"
            "first three read $CANON_STORE, or else $XDG_CACHE_HOME/canon or ~/.cache/canon.\n"
            "\n"
            "Actions:\n"
            "  list    print each entry with its key, the least recently used first\n"
            "  stats   print the totals, the entries of each salt, and why the folder is refused\n"
            "          or a save has failed; given a server's URL, try a save and a load there\n"
            "  verify  check each entry against its checksum; status 1 if any is damaged\n"
            "  prune   remove what killed processes left, and then the least recently used\n"
            "          entries until the folder is within its bound\n"
            "  clear   remove all entries\n"
            "\n"
            "Options:\n"
            "  --max-bytes SIZE  for prune: the bound, such as 500M or 2G (powers of 1024);\n"
            "                    by default, the one that the folder has recorded\n"
            "  --remove          for verify: remove the damaged entries\n"
            "\n"
            "Examples:\n"
            "  canon store list ~/.cache/canon\n"
            "  canon store prune --max-bytes 200M ~/.cache/canon\n",
    .options =
        {[OPTION_MAX_BYTES] = {.name = "max-bytes", .has_value = true}, [OPTION_REMOVE] = {.name = "remove"}},
    .run = run,
};
