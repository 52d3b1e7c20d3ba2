/* Going through the entries of a folder, for tools. */
#include <limits.h>
#include <string.h>

#include "checksum.h"
#include "entry.h"
#include "place.h"
#include "shard.h"
#include "trust.h"

#define PATIENCE (5 * SECOND)

struct survey {
    canon_context *context;
    canon_allocator allocator;
    canon_store_survey options;
    struct tally tally;
    uint64_t figures[SHARD_COUNT]; /* the blocks in each shard */
    canon_store_usage usage;
};

/* What has been read of one entry. */
struct reading {
    canon_store_sink bytes;
    struct stored_entry entry;
    canon_key *key;
};

static canon_status read_range(int fd, uint64_t offset, uint64_t size, canon_store_sink *sink,
                               canon_error *error)
{
    sink->size = 0;
    if (sink_reserve(sink, size) != CANON_OK)
        return store_fail(error, sink->status, "the entry is too large to read");
    ssize_t got = file_read(fd, sink->data, size, offset);
    if (got < 0)
        return store_fail_errno(error, "read the entry");
    sink->size = (size_t)got;
    return sink->size == size ? CANON_OK : store_fail(error, CANON_MALFORMED, "the entry is cut short");
}

static canon_status read_parts(int fd, bool with_value, struct reading *reading, canon_error *error)
{
    struct stat file;
    struct entry_header *header = &reading->entry.header;
    char start[sizeof *header];
    ssize_t got = SYS(fstat(fd, &file)) == 0 ? file_read(fd, start, sizeof start, 0) : -1;
    if (got < 0)
        return store_fail_errno(error, "read the entry");
    uint64_t size = (uint64_t)file.st_size;
    canon_status status = store_entry_read_header((canon_bytes){start, (size_t)got}, size, header, error);
    if (status != CANON_OK)
        return status;
    uint64_t offset = with_value ? 0 : store_entry_header_size(header) + header->value_size;
    status = read_range(fd, offset, size - offset, &reading->bytes, error);
    if (status != CANON_OK)
        return status;
    if (with_value)
        return store_entry_read(sink_bytes(&reading->bytes), &reading->entry, error);
    store_entry_find_identity(&reading->entry, reading->bytes.data);
    return CANON_OK;
}

static canon_status read_key(canon_context *context, const canon_fingerprint *name, struct reading *reading,
                             canon_error *error)
{
    canon_bytes key = reading->entry.key, salt = reading->entry.salt;
    canon_fingerprint untyped =
        store_entry_name(store_checksum(salt.data, salt.size), store_checksum(key.data, key.size));
    canon_fingerprint own = store_entry_typed_name(untyped, reading->entry.type);
    if (!store_names_are_equal(&own, name))
        return store_fail(error, CANON_MALFORMED, "the entry belongs to another key or salt");
    canon_string *encoding;
    canon_status status = canon_intern(context, key, &encoding);
    if (status == CANON_OK)
        status = canon_key_copy(context, &(canon_key){.interned = encoding}, &reading->key, NULL);
    canon_string_release(encoding);
    if (status == CANON_NO_MEMORY)
        return store_fail(error, status, "out of memory");
    /* The name matches, so these are the bytes that were saved. */
    return status == CANON_OK ? status
                              : store_fail(error, CANON_UNSUPPORTED, "this release cannot read the key");
}

/* CANON_NOT_FOUND if the entry has gone since it was listed. */
static canon_status read_file(const struct survey *survey, const canon_fingerprint *name, const char *path,
                              struct reading *reading, canon_error *error)
{
    int fd = file_open_entry(survey->tally.root, path);
    if (fd < 0)
        return errno == ENOENT ? CANON_NOT_FOUND : store_fail_errno(error, "open the entry");
    canon_status status = read_parts(fd, survey->options.depth == CANON_STORE_READ_ALL, reading, error);
    close(fd);
    return status == CANON_OK ? read_key(survey->context, name, reading, error) : status;
}

static canon_store_verdict visit_entry(struct survey *survey, const struct listed_entry *listed)
{
    struct short_path path = path_of_file(&listed->name, ENTRY_SUFFIX);
    struct reading reading = {.bytes = {.allocator = &survey->allocator, .limit = MAX_ENTRY_BYTES}};
    canon_store_entry entry = {sizeof entry, path.text, listed->bytes, .used_ns = listed->used_ns};
    canon_error error;
    if (survey->options.depth != CANON_STORE_READ_NOTHING)
        entry.status = read_file(survey, &listed->name, path.text, &reading, &error);
    if (entry.status != CANON_OK) {
        entry.error = &error;
    } else if (reading.key) {
        entry.key = reading.key;
        entry.salt = reading.entry.salt;
        entry.type = reading.entry.type;
        entry.build_ns = reading.entry.header.build_ns;
    }
    canon_store_verdict verdict = entry.status == CANON_NOT_FOUND
                                      ? CANON_STORE_KEEP
                                      : survey->options.visit(survey->options.user, &entry, &survey->usage);
    canon_key_free(reading.key);
    sink_free(&reading.bytes);
    return verdict;
}

static canon_status remove_entry(struct survey *survey, const struct listed_entry *entry, canon_error *error)
{
    canon_status status = shard_remove(&survey->tally, entry, PATIENCE, error);
    if (status != CANON_OK)
        return status == CANON_BUSY ? CANON_OK : status;
    uint64_t blocks = blocks_of(entry->bytes), *left = &survey->figures[shard_of(&entry->name)];
    blocks += *left == blocks + 1; /* the subfolder goes with its last entry */
    *left -= blocks;
    survey->usage.entries--;
    survey->usage.bytes -= blocks * BLOCK_BYTES;
    survey->usage.removed_entries++;
    survey->usage.removed_bytes += blocks * BLOCK_BYTES;
    return CANON_OK;
}

static canon_status run_survey(struct survey *survey, struct listing *listing, canon_error *error)
{
    canon_status status = CANON_OK;
    for (unsigned shard = 0; shard < SHARD_COUNT && status == CANON_OK; shard++) {
        uint64_t before = listing->blocks;
        status = survey->options.tidy ? shard_recount(&survey->tally, shard, PATIENCE, listing, error)
                                      : shard_list(&survey->tally, shard, listing, error);
        survey->figures[shard] = listing->blocks - before;
    }
    uint64_t figures[FIGURE_COUNT];
    tally_read(&survey->tally, figures);
    uint64_t bound = figures[FIGURE_BOUND];
    survey->usage.entries = listing_count(listing);
    survey->usage.bytes = listing->blocks * BLOCK_BYTES;
    survey->usage.leftovers = listing->leftovers;
    survey->usage.failed_ns = tally_read_failure(&survey->tally, &survey->usage.failure);
    if (bound != FIGURE_UNKNOWN)
        survey->usage.max_bytes = bound ? bound * BLOCK_BYTES : CANON_UNLIMITED;

    const struct listed_entry *entries = listing_sort(listing);
    for (size_t i = 0; survey->options.visit && i < listing_count(listing) && status == CANON_OK; i++) {
        canon_store_verdict verdict = visit_entry(survey, &entries[i]);
        if (verdict == CANON_STORE_STOP)
            break;
        if (verdict == CANON_STORE_REMOVE)
            status = remove_entry(survey, &entries[i], error);
    }
    return status;
}

static canon_status fail_missing(const char *path, canon_error *error)
{
    canon_error obstacle;
    if (trust_check_making(&(struct folder_plan){path, .is_in_home = place_is_in_home(path)}, &obstacle) ==
        CANON_OK)
        return store_fail(error, CANON_NOT_FOUND, "there is no such folder");
    return store_fail(error, CANON_NOT_FOUND, "there is no such folder, and a store would say: %s",
                      obstacle.message);
}

static int open_lock_file_to_read(const void *root)
{
    return SYS(openat(*(const int *)root, LOCK_FILE, O_RDONLY | OPEN_SAFELY));
}

/* A folder without a lock file has no writers, and one that we may only read is only read. */
static canon_status open_folder(struct survey *survey, int root, canon_error *error)
{
    canon_error *obstacle = &survey->usage.obstacle;
    if (!tally_open(&survey->tally, root, (struct sharing){0}, false) && errno != ENOENT) {
        if (survey->options.tidy)
            return store_fail_errno(error, "open " LOCK_FILE);
        store_fail_errno(obstacle, "save, or share builds");
        descriptor_open(&survey->tally.file, open_lock_file_to_read, &root);
    } else if (faccessat(root, ".", W_OK, AT_EACCESS) != 0) {
        store_fail_errno(obstacle, "save");
    }
    struct stat status;
    if (SYS(fstat(root, &status)) != 0)
        return store_fail_errno(error, "examine the folder");
    trusted_group none = 0;
    trust_check(root, &status, &none, obstacle);
    return CANON_OK;
}

static canon_status survey_path(struct survey *survey, const char *path, canon_error *error)
{
    int root = SYS(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (root < 0)
        return errno == ENOENT ? fail_missing(path, error) : store_fail_errno(error, "open the folder");
    canon_status status = open_folder(survey, root, error);
    struct listing listing = listing_empty(&survey->allocator);
    if (status == CANON_OK)
        status = run_survey(survey, &listing, error);
    sink_free(&listing.entries);
    tally_close(&survey->tally);
    close(root);
    return status;
}

canon_status canon_store_survey_folder(canon_context *context, const char *folder,
                                       const canon_store_survey *options, canon_store_usage *out_usage,
                                       canon_error *error)
{
    if (!context || (out_usage && !HAS_OWN_SIZE(out_usage)) ||
        (options && (!HAS_OWN_SIZE(options) || (unsigned)options->depth > CANON_STORE_READ_ALL)))
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a survey needs a context, and valid structs whose `size` is their sizeof");
    struct survey survey = {.context = context, .usage.size = sizeof survey.usage};
    if (options)
        survey.options = *options;
    if (out_usage)
        *out_usage = survey.usage;
    if (folder && (!folder[0] || store_is_url(folder)))
        return store_fail(error, CANON_INVALID_ARGUMENT, "expected the path of a folder, not %s",
                          folder[0] ? "a URL" : "nothing");
    if (!store_process_init())
        return store_fail(error, CANON_NO_MEMORY, "out of memory");
    survey.allocator = canon_context_allocator(context);

    char path[PATH_MAX];
    canon_error detail = {0};
    canon_status status = place_of_location(folder, path, &detail);
    if (status == CANON_OK && (status = survey_path(&survey, path, &detail)) != CANON_OK)
        store_locate_error(&detail, status, folder ? folder : path);
    if (out_usage)
        *out_usage = survey.usage;
    return status == CANON_OK ? status : store_fail(error, status, "%s", detail.message);
}
