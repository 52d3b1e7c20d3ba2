/* The URL of a server. No message about one repeats any part of it, since any part may be a password. */
#ifndef CANON_LIB_STORE_URL_H
#define CANON_LIB_STORE_URL_H

#include "../support.h"

struct server_address {
    bool is_unix;
    char host[256]; /* or the path of a socket */
    char port[8];
};

enum {
    URL_FILE_BYTES = 1024
};

/* A text that the URL does not give is empty. */
struct server_url {
    struct server_address address;
    bool has_tls;
    char database[12];
    char user[256];
    char password[1024];
    char ca_file[URL_FILE_BYTES], ca_folder[URL_FILE_BYTES];
    char certificate_file[URL_FILE_BYTES], key_file[URL_FILE_BYTES]; /* the client's own */
};

canon_status server_url_parse(const char *text, struct server_url *out, canon_error *error);

/* Without the user and the password. */
void server_url_print(const struct server_url *url, char *out, size_t size);

static inline bool server_addresses_are_equal(const struct server_address *a, const struct server_address *b)
{
    return strcmp(a->host, b->host) == 0 && strcmp(a->port, b->port) == 0;
}

#endif
