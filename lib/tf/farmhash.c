#include <canon/tf.h>

/* util::Fingerprint64(const char *, size_t). The library has C++ linkage, but needs no C++ runtime. */
extern uint64_t farmhash_fingerprint64(const char *data, size_t size) __asm__("_ZN4util13Fingerprint64EPKcm")
    __attribute__((visibility("default")));

uint64_t canon_tf_fingerprint64(const char *data, size_t size)
{
    return farmhash_fingerprint64(data, size);
}
