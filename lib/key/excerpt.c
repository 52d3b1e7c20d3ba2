#include "key/excerpt.h"

#include <string.h>

size_t escape_byte(uint8_t byte, char *out)
{
    static const char letters[128] = {
        ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\''] = '\'', ['\\'] = '\\'};
    out[0] = '\\';
    if (byte < sizeof letters && letters[byte]) {
        out[1] = letters[byte];
        return 2;
    }
    if (byte >= ' ' && byte <= '~') {
        out[0] = (char)byte;
        return 1;
    }
    out[1] = (char)('0' + (byte >> 6));
    out[2] = (char)('0' + (byte >> 3 & 7));
    out[3] = (char)('0' + (byte & 7));
    return 4;
}

struct excerpt name_excerpt(canon_bytes name)
{
    struct excerpt excerpt = {"\"\""};
    size_t size = 0;
    for (size_t i = 0; i < name.size; i++) {
        uint8_t byte = (uint8_t)name.data[i];
        /* Stops between UTF-8 characters, where it can. */
        if (size >= sizeof excerpt.text - ((byte & 0xc0) == 0x80 ? 8 : 12)) {
            memcpy(excerpt.text + size, "...", sizeof "...");
            break;
        }
        if (byte < 0x80)
            size += escape_byte(byte, excerpt.text + size);
        else
            excerpt.text[size++] = (char)byte;
        excerpt.text[size] = '\0';
    }
    return excerpt;
}
