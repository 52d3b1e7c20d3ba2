#include "tally.h"

#include <stdio.h>
#include <string.h>

#include "checksum.h"
#include "clock.h"
#include "entry.h"

#define DEFAULT_BOUND ((UINT64_C(1) << 30) / BLOCK_BYTES)

/* What follows the figures. All that must be written on a full disk lies in the first block. */
enum {
    FAILURE_AT = 1024,
    UNSHARED_MARKS_AT =
        2048, /* each a u64: 32 bits of its name, so that no other name sees it, and the mark */
    UNSHARED_MARKS = 256,
    REMOVED_MARKS_AT = 4096, /* each a u32 */
    REMOVED_MARKS = 4096
};

struct failure_record {
    uint64_t wall_ns;
    char message[sizeof(canon_error){0}.message];
    canon_fingerprint checksum; /* of the rest, since no lock guards it */
};

/* A figure is a u64 with this tag in its low 16 bits. */
#define FIGURE_TAG UINT64_C(0xca70)

/* Shard N locks byte N. The other locks lie far past the end of the file, at places taken from the name. */
#define SAVING_START (UINT64_C(1) << 61)
#define SAVING_STRIDE (UINT64_C(1) << 20)
#define LEASE_START (UINT64_C(1) << 62)

_Static_assert(MAX_ENTRY_BYTES / BLOCK_BYTES < SAVING_STRIDE, "the locks of two saves do not overlap");
_Static_assert(sizeof(off_t) == 8, "locks lie at 64-bit offsets");

int tally_create_file(const struct tally *tally, const char *path)
{
    int fd = SYS(openat(tally->root, path, O_RDWR | O_CREAT | O_EXCL | OPEN_SAFELY, S_IRUSR | S_IWUSR));
    if (fd >= 0 && tally->sharing.mode)
        file_share(fd, tally->sharing);
    return fd;
}

static int open_lock_file(const void *tally)
{
    return SYS(openat(((const struct tally *)tally)->root, LOCK_FILE, O_RDWR | OPEN_SAFELY));
}

/* No lock guards a draft, so each user has one, and nobody meets a file that they may not change. */
static struct short_path path_of_draft(void)
{
    struct short_path path;
    (void)snprintf(path.text, sizeof path.text, LOCK_FILE ".%u", (unsigned)geteuid());
    return path;
}

void tally_remove_draft(const struct tally *tally)
{
    (void)SYS(unlinkat(tally->root, path_of_draft().text, 0));
}

/* The lock file gets its name only after its permissions, so that a process that dies in between shuts nobody
 * out. A rename could replace one that is in use. */
static void link_lock_file(const struct tally *tally)
{
    struct short_path draft = path_of_draft();
    int fd = SYS(openat(tally->root, draft.text, O_RDWR | O_CREAT | OPEN_SAFELY, S_IRUSR | S_IWUSR));
    if (fd < 0)
        return;
    if (file_share(fd, tally->sharing))
        (void)SYS(linkat(tally->root, draft.text, tally->root, LOCK_FILE, 0));
    close(fd);
    tally_remove_draft(tally);
}

static int open_or_create_lock_file(const void *argument)
{
    const struct tally *tally = argument;
    int fd = open_lock_file(tally);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    if (tally->sharing.mode)
        link_lock_file(tally);
    /* In a shared folder it exists by now, unless the file system has no hard links. */
    fd = tally_create_file(tally, LOCK_FILE);
    return fd < 0 && errno == EEXIST ? open_lock_file(tally) : fd;
}

bool tally_open(struct tally *tally, int root, struct sharing sharing, bool create)
{
    *tally = (struct tally){.root = root, .sharing = sharing, .file.fd = -1};
    return descriptor_open(&tally->file, create ? open_or_create_lock_file : open_lock_file, tally);
}

void tally_close(struct tally *tally)
{
    /* Closing is not enough while a process that is being spawned still has a copy. */
    if (tally->file.fd >= 0)
        file_unlock(tally->file.fd, 0, 0);
    descriptor_close(&tally->file);
}

bool tally_read(const struct tally *tally, uint64_t out[FIGURE_COUNT])
{
    memset(out, 0, FIGURE_COUNT * sizeof *out);
    bool is_read = file_read(tally->file.fd, out, FIGURE_COUNT * sizeof *out, 0) >= 0;
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        out[i] = (out[i] & 0xffff) == FIGURE_TAG ? out[i] >> 16 : FIGURE_UNKNOWN;
    return is_read;
}

bool tally_write(const struct tally *tally, unsigned figure, uint64_t value)
{
    uint64_t word = value >> 48 ? 0 : value << 16 | FIGURE_TAG;
    return file_write(tally->file.fd, &word, sizeof word, figure * sizeof word);
}

uint64_t tally_total(const uint64_t figures[FIGURE_COUNT])
{
    uint64_t total = 0;
    for (size_t i = 0; i < SHARD_COUNT; i++)
        total += figures[i] == FIGURE_UNKNOWN ? 0 : figures[i];
    return total;
}

uint64_t tally_bound(const uint64_t figures[FIGURE_COUNT])
{
    if (figures[FIGURE_BOUND] == FIGURE_UNKNOWN)
        return DEFAULT_BOUND;
    return figures[FIGURE_BOUND] ? figures[FIGURE_BOUND] : NO_BOUND;
}

static uint64_t bits_of(const canon_fingerprint *name, unsigned count)
{
    return store_name_bits(name) >> (64 - count);
}

struct mark_place {
    uint64_t offset;
    size_t size;
    uint64_t tag;
};

static struct mark_place place_of_mark(const canon_fingerprint *name, enum mark mark)
{
    uint64_t bits = store_name_bits(name);
    if (mark == MARK_REMOVED)
        return (struct mark_place){REMOVED_MARKS_AT + bits % REMOVED_MARKS * sizeof(uint32_t),
                                   sizeof(uint32_t), 0};
    return (struct mark_place){UNSHARED_MARKS_AT + bits % UNSHARED_MARKS * sizeof(uint64_t), sizeof(uint64_t),
                               bits >> 32};
}

bool tally_read_mark(const struct tally *tally, const canon_fingerprint *name, enum mark mark, uint64_t *out)
{
    struct mark_place place = place_of_mark(name, mark);
    uint64_t word = 0;
    bool is_read = file_read(tally->file.fd, &word, place.size, place.offset) >= 0;
    *out = word >> 32 == place.tag ? word & UINT32_MAX : 0;
    return is_read;
}

/* The time serves as the new mark. Counting would need a lock for each place. */
bool tally_change_mark(const struct tally *tally, const canon_fingerprint *name, enum mark mark)
{
    struct mark_place place = place_of_mark(name, mark);
    uint64_t word = place.tag << 32 | (1 + store_boot_ns() % UINT32_MAX);
    return file_write(tally->file.fd, &word, place.size, place.offset);
}

void tally_write_failure(const struct tally *tally, const char *message)
{
    struct failure_record record = {.wall_ns = store_wall_ns()};
    snprintf(record.message, sizeof record.message, "%s", message);
    record.checksum = store_checksum(&record, offsetof(struct failure_record, checksum));
    file_write(tally->file.fd, &record, sizeof record, FAILURE_AT);
}

uint64_t tally_read_failure(const struct tally *tally, canon_error *out)
{
    struct failure_record record = {0};
    file_read(tally->file.fd, &record, sizeof record, FAILURE_AT);
    canon_fingerprint checksum = store_checksum(&record, offsetof(struct failure_record, checksum));
    if (!store_names_are_equal(&checksum, &record.checksum))
        return 0;
    store_fail(out, CANON_IO_ERROR, "%.*s", (int)sizeof record.message - 1, record.message);
    return record.wall_ns;
}

static bool lock_within(const struct tally *tally, uint64_t start, uint64_t length, uint64_t patience_ns)
{
    uint64_t began = store_monotonic_ns(), deadline = store_deadline(patience_ns);
    while (file_lock(tally->file.fd, start, length) == RANGE_BUSY)
        if (!store_pause(began, deadline))
            return false;
    return true;
}

bool tally_lock_shard(const struct tally *tally, unsigned shard, uint64_t patience_ns)
{
    return lock_within(tally, shard, 1, patience_ns);
}

void tally_unlock_shard(const struct tally *tally, unsigned shard)
{
    file_unlock(tally->file.fd, shard, 1);
}

enum range_state tally_lock_lease(const struct tally *tally, const canon_fingerprint *name)
{
    return file_lock(tally->file.fd, LEASE_START + bits_of(name, 61), 1);
}

static uint64_t saving_start(const canon_fingerprint *name)
{
    return SAVING_START + bits_of(name, 40) * SAVING_STRIDE;
}

bool tally_lock_saving(const struct tally *tally, const canon_fingerprint *name, uint64_t blocks,
                       uint64_t patience_ns)
{
    return lock_within(tally, saving_start(name), blocks, patience_ns);
}

enum range_state tally_probe_saving(const struct tally *tally, const canon_fingerprint *name,
                                    uint64_t *out_blocks)
{
    return file_probe_lock(tally->file.fd, saving_start(name), out_blocks);
}
