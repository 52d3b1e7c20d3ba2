/* What every file of the store needs: errors, clocks, memory and names. */
#ifndef CANON_LIB_STORE_SUPPORT_H
#define CANON_LIB_STORE_SUPPORT_H

#include <string.h>
#include <time.h>

#include <canon/store.h>

#define HEX_DIGITS "0123456789abcdef"
#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

enum {
    NAME_DIGITS = 2 * sizeof(canon_fingerprint)
};

/* Fills `error`, which may be NULL, and returns `status`. */
__attribute__((format(printf, 3, 4))) canon_status store_fail(canon_error *error, canon_status status,
                                                              const char *format, ...);

/* CANON_IO_ERROR, with the message "cannot ACTION: " and the text of errno. */
canon_status store_fail_errno(canon_error *error, const char *action);

/* Puts "PLACE: " before the message, or before the text of `status` if there is none. */
void store_locate_error(canon_error *error, canon_status status, const char *place);

uint64_t store_read_clock(clockid_t clock);
uint64_t store_monotonic_ns(void);
uint64_t store_wall_ns(void);

/* The monotonic time `ns` from now, which stops at UINT64_MAX. */
uint64_t store_deadline(uint64_t ns);

/* One pause of a wait that began at `began`. It is an eighth of the time waited so far, within limits, so a
 * short wait ends promptly and a long one is cheap. Returns false, at once, if `deadline` has passed. */
bool store_pause(uint64_t began, uint64_t deadline);

/* Zeroed memory, or NULL. Freeing NULL is ignored. */
void *store_allocate(const canon_allocator *allocator, size_t size);
void store_free(const canon_allocator *allocator, void *memory, size_t size);

/* For a pointer to a struct of the caller's, which may be NULL. */
#define HAS_OWN_SIZE(pointer) ((pointer) && (pointer)->size == sizeof *(pointer))

static inline bool store_names_are_equal(const canon_fingerprint *a, const canon_fingerprint *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* 64 bits of a name, which do not depend on its subfolder. */
static inline uint64_t store_name_bits(const canon_fingerprint *name)
{
    uint64_t word;
    memcpy(&word, name->bytes + 8, sizeof word);
    return word;
}

void store_print_name(const canon_fingerprint *name, char out[NAME_DIGITS + 1]);

/* True for a mistyped URL too, and for HOST:PORT. Those must not become a folder, which shares nothing with
 * other machines and may have a password in its name. */
bool store_is_url(const char *location);

#endif
