#include "scenarios/names.h"

#include <string.h>

/* The number's own bytes, NULs and all, and then padding whose length varies. */
canon_bytes name_write(struct name *name, uint64_t number)
{
    size_t padding = number % NAME_SIZES;
    memcpy(name->text, &number, sizeof number);
    memset(name->text + sizeof number, 'x', padding);
    return (canon_bytes){name->text, sizeof number + padding};
}

uint64_t name_read(canon_bytes bytes)
{
    uint64_t number = 0;
    CHECK(bytes.size >= sizeof number && bytes.size <= sizeof(struct name));
    memcpy(&number, bytes.data, sizeof number);
    struct name name;
    canon_bytes expected = name_write(&name, number);
    CHECK(bytes.size == expected.size && memcmp(bytes.data, expected.data, bytes.size) == 0);
    return number;
}

canon_string *name_intern(uint64_t number)
{
    struct name name;
    canon_string *string = NULL;
    EXPECT_OK(canon_intern(run.context, name_write(&name, number), &string));
    CHECK_EQUAL(name_read(canon_string_bytes(string)), number);
    return string;
}
