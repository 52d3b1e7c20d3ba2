#include "tally.h"

#include <stdio.h>
#include <string.h>

#include "entry.h"

/* A figure is a u64 with this mark in its low 16 bits. */
#define FIGURE_MARK UINT64_C(0xca70)

/* Shard N locks byte N. The other locks lie far past the end of the file, at places taken from the name. */
#define SAVING_START (UINT64_C(1) << 61)
#define SAVING_STRIDE (UINT64_C(1) << 20)
#define LEASE_START (UINT64_C(1) << 62)

_Static_assert(MAX_ENTRY_BYTES / BLOCK_BYTES < SAVING_STRIDE, "the locks of two saves do not overlap");
_Static_assert(sizeof(off_t) == 8, "locks lie at 64-bit offsets");

int tally_create_file(const struct tally *tally, const char *path)
{
    int fd = SYS(openat(tally->root, path, O_RDWR | O_CREAT | O_EXCL | OPEN_SAFELY, S_IRUSR | S_IWUSR));
    if (fd >= 0 && tally->shared)
        (void)SYS(fchmod(fd, tally->shared & 0666));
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
    if (SYS(fchmod(fd, tally->shared & 0666)) == 0)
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
    if (tally->shared)
        link_lock_file(tally);
    /* In a shared folder it exists by now, unless the file system has no hard links. */
    fd = tally_create_file(tally, LOCK_FILE);
    return fd < 0 && errno == EEXIST ? open_lock_file(tally) : fd;
}

bool tally_open(struct tally *tally, int root, mode_t shared, bool create)
{
    *tally = (struct tally){.root = root, .shared = shared, .file.fd = -1};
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
        out[i] = (out[i] & 0xffff) == FIGURE_MARK ? out[i] >> 16 : FIGURE_UNKNOWN;
    return is_read;
}

bool tally_write(const struct tally *tally, unsigned figure, uint64_t value)
{
    uint64_t word = value >> 48 ? 0 : value << 16 | FIGURE_MARK;
    return file_write(tally->file.fd, &word, sizeof word, figure * sizeof word);
}

uint64_t tally_total(const uint64_t figures[FIGURE_COUNT])
{
    uint64_t total = 0;
    for (size_t i = 0; i < SHARD_COUNT; i++)
        total += figures[i] == FIGURE_UNKNOWN ? 0 : figures[i];
    return total;
}

bool tally_lock_shard(const struct tally *tally, unsigned shard, uint64_t patience_ns)
{
    uint64_t began = store_monotonic_ns(), deadline = store_deadline(patience_ns);
    while (file_lock(tally->file.fd, shard, 1) == RANGE_BUSY)
        if (!store_pause(began, deadline))
            return false;
    return true;
}

void tally_unlock_shard(const struct tally *tally, unsigned shard)
{
    file_unlock(tally->file.fd, shard, 1);
}

static uint64_t bits_of(const canon_fingerprint *name, unsigned count)
{
    uint64_t word;
    memcpy(&word, name->bytes + 8, sizeof word);
    return word >> (64 - count);
}

enum range_state tally_lock_lease(const struct tally *tally, const canon_fingerprint *name)
{
    return file_lock(tally->file.fd, LEASE_START + bits_of(name, 61), 1);
}

static uint64_t saving_start(const canon_fingerprint *name)
{
    return SAVING_START + bits_of(name, 40) * SAVING_STRIDE;
}

enum range_state tally_lock_saving(const struct tally *tally, const canon_fingerprint *name, uint64_t blocks)
{
    return file_lock(tally->file.fd, saving_start(name), blocks);
}

enum range_state tally_probe_saving(const struct tally *tally, const canon_fingerprint *name,
                                    uint64_t *out_blocks)
{
    return file_probe_lock(tally->file.fd, saving_start(name), out_blocks);
}
