/* Any text is refused with a place and a cause, or has a name that reads back as itself. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    canon_context *context = NULL;
    REQUIRE(canon_context_create(NULL, &context) == CANON_OK);
    for (canon_dialect dialect = CANON_DIALECT_PYTHON; dialect <= CANON_DIALECT_TORCH; dialect++) {
        const canon_device *device = NULL, *again = NULL;
        canon_error error;
        if (canon_device_parse(context, dialect, (canon_bytes){(const char *)data, size}, &device, &error) !=
            CANON_OK) {
            REQUIRE(error.offset <= size && error.message[0] && !strchr(error.message, '\n'));
            continue;
        }
        canon_bytes name;
        REQUIRE(canon_device_print(device, dialect, &name, NULL) == CANON_OK);
        REQUIRE(canon_device_parse(context, dialect, name, &again, NULL) == CANON_OK);
        REQUIRE(same_bytes(canon_device_name(device), canon_device_name(again)));
    }
    REQUIRE(canon_context_destroy(context) == CANON_OK);
    return 0;
}
