#include "url.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

/* Undoes percent-encoding. False if that is broken, gives a NUL, or does not fit. */
static bool copy_decoded(const char *from, const char *end, char *out, size_t size)
{
    for (; from < end && size > 1; size--, out++) {
        *out = *from++;
        if (*out != '%')
            continue;
        if (end - from < 2 || !isxdigit((unsigned char)from[0]) || !isxdigit((unsigned char)from[1]))
            return false;
        *out = (char)strtoul((char[]){from[0], from[1], '\0'}, NULL, 16);
        from += 2;
        if (!*out)
            return false;
    }
    *out = '\0';
    return from == end;
}

/* Copies the digits at `*at`, and steps over them. False unless they make a number from `least` to `most`. */
static bool copy_number(const char **at, unsigned long least, unsigned long most, char *out, size_t size)
{
    size_t digits = strspn(*at, "0123456789");
    unsigned long number = strtoul(*at, NULL, 10);
    *at += digits;
    return digits && number >= least && number <= most && snprintf(out, size, "%lu", number) > 0;
}

static bool skip(const char **at, const char *prefix)
{
    bool found = strncasecmp(*at, prefix, strlen(prefix)) == 0;
    *at += found ? strlen(prefix) : 0;
    return found;
}

/* Each of these reads one part at `*at`, and returns what is wrong with it, or NULL. */

static const char *read_credentials(const char **at, struct server_url *url)
{
    /* The last @, since people seldom encode the @ or / in a password. A socket's path may have one too. */
    const char *end = strrchr(*at, '@');
    while (url->is_unix && end && end[1] != '/')
        end = memrchr(*at, '@', (size_t)(end - *at));
    if (!end || (url->is_unix && **at == '/'))
        return NULL;
    const char *colon = memchr(*at, ':', (size_t)(end - *at));
    if (!colon)
        return "a password is written :PASSWORD@ or USER:PASSWORD@";
    if (!copy_decoded(*at, colon, url->user, sizeof url->user) ||
        !copy_decoded(colon + 1, end, url->password, sizeof url->password))
        return "the user or password is too long, or has a % that is not written %25";
    url->has_password = url->user[0] || url->password[0];
    *at = end + 1;
    return NULL;
}

static const char *read_socket(const char **at, struct server_url *url)
{
    const char *end = *at + strcspn(*at, "?");
    if (**at != '/' || !copy_decoded(*at, end, url->address, sizeof((struct sockaddr_un *)NULL)->sun_path))
        return "a socket needs an absolute path of at most 107 bytes, as in unix:///run/redis.sock";
    *at = end;
    return NULL;
}

static const char *read_host(const char **at, struct server_url *url)
{
    bool is_bracketed = skip(at, "[");
    const char *end = *at + strcspn(*at, is_bracketed ? "]" : ":/?#");
    if (end == *at || (is_bracketed && !*end) || !copy_decoded(*at, end, url->address, sizeof url->address))
        return "the host is missing or broken";
    *at = end + is_bracketed;
    if (skip(at, ":") && !copy_number(at, 1, 65535, url->port, sizeof url->port))
        return "the port is not a number from 1 to 65535";
    return NULL;
}

static const char *read_database(const char **at, struct server_url *url)
{
    bool in_path = skip(at, "/") && **at && **at != '?';
    if ((in_path || skip(at, "?db=")) && !copy_number(at, 0, INT32_MAX, url->database, sizeof url->database))
        return "the database is not a number";
    if (strcmp(url->database, "0") == 0)
        url->database[0] = '\0';
    return **at ? "only the number of a database may follow the address" : NULL;
}

canon_status server_url_parse(const char *text, struct server_url *out, canon_error *error)
{
    *out = (struct server_url){.port = "6379"};
    const char *at = text, *fault = NULL;
    while (*at && *at != ' ' && !iscntrl((unsigned char)*at))
        at++;
    if (*at) {
        fault = "it has a space or a line break";
    } else {
        at = text;
        if (skip(&at, "rediss:") || skip(&at, "valkeys:"))
            return store_fail(error, CANON_UNSUPPORTED, "the store has no TLS; use a local proxy that has");
        out->is_unix = skip(&at, "unix://") || skip(&at, "redis+unix://") || skip(&at, "unix:");
        if (!out->is_unix && !skip(&at, "redis://") && !skip(&at, "valkey://"))
            return store_fail(error, CANON_UNSUPPORTED,
                              "a store's URL begins with redis://, valkey:// or unix://, "
                              "and a folder with a colon in its name is written ./NAME");
        fault = read_credentials(&at, out);
    }
    if (!fault)
        fault = out->is_unix ? read_socket(&at, out) : read_host(&at, out);
    if (!fault)
        fault = read_database(&at, out);
    if (!fault)
        return CANON_OK;
    store_fail(error, CANON_INVALID_ARGUMENT, "the server's URL is wrong: %s", fault);
    if (error)
        error->offset = (size_t)(at - text);
    return CANON_INVALID_ARGUMENT;
}

void server_url_print(const struct server_url *url, char *out, size_t size)
{
    bool is_ipv6 = strchr(url->address, ':');
    const char *before_database = !url->database[0] ? "" : url->is_unix ? "?db=" : "/";
    if (url->is_unix)
        snprintf(out, size, "unix://%s%s%s", url->address, before_database, url->database);
    else
        snprintf(out, size, "redis://%s%s%s:%s%s%s", is_ipv6 ? "[" : "", url->address, is_ipv6 ? "]" : "",
                 url->port, before_database, url->database);
}
