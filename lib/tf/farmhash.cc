// FarmHash has only a C++ interface. Nothing here needs the C++ runtime, so libcanon-tf does not link it.
#include <farmhash.h>

#include <canon/tf.h>

uint64_t canon_tf_fingerprint64(const char *data, size_t size)
{
    return util::Fingerprint64(data, size);
}
