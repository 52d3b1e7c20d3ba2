#include "clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "checksum.h"

static canon_fingerprint boot_id;

uint64_t store_boot_ns(void)
{
    return 1 + store_read_clock(CLOCK_BOOTTIME);
}

static bool read_start(const char *path, char *out, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_read = read(fd, out, size) > 0;
    close(fd);
    return is_read;
}

static void find_boot_id(void)
{
    struct {
        char boot[64], offsets[128];
        uint64_t process, made_ns;
    } identity = {0};
    /* Without the kernel's word, the clock counts as this process's own. */
    if (!read_start("/proc/sys/kernel/random/boot_id", identity.boot, sizeof identity.boot)) {
        identity.process = (uint64_t)getpid();
        identity.made_ns = store_wall_ns();
    }
    /* A container may have the clock shifted. */
    read_start("/proc/self/timens_offsets", identity.offsets, sizeof identity.offsets);
    boot_id = store_checksum(&identity, sizeof identity);
}

canon_fingerprint store_boot_id(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_boot_id);
    return boot_id;
}
