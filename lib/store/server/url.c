/* Reads the URLs of redis-cli and of redis-py:
 *
 *     SCHEME://  [[USER:]PASSWORD@]  HOST[:PORT][/DATABASE] or /PATH  [?NAME=VALUE&...]
 *
 * People seldom encode a password, so it may hold any of these signs. What could be read in two ways is
 * refused, since the wrong one would send a part of the password to the resolver. */
#include "url.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/un.h>

#define DIGITS "0123456789"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS ".-_"

struct reader {
    const char *at;
    const char *query; /* its `?`, or the end of the text */
    struct server_url *url;
    bool has_credentials, has_only_password; /* before an @ */
    bool has_port;
};

/* Undoes percent-encoding. False if that is broken, gives a NUL, or does not fit. */
static bool copy_decoded(const char *from, const char *end, bool is_in_query, char *out, size_t size)
{
    for (; from < end && size > 1; size--, out++) {
        *out = *from++;
        if (*out == '+' && is_in_query)
            *out = ' ';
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
    size_t digits = strspn(*at, DIGITS);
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

/* A `?` before the last @ belongs to the password, unless an = follows it there. */
static const char *find_query(const char *text)
{
    const char *mark = strchr(text, '?'), *last = strrchr(text, '@');
    if (mark && last && mark < last && !memchr(mark, '=', (size_t)(last - mark)))
        mark = strchr(last, '?');
    return mark ? mark : text + strlen(text);
}

static bool has_before_query(const struct reader *reader, const char *word)
{
    const char *found = strcasestr(reader->at, word);
    return found && found < reader->query;
}

/* Each of these reads one part, and returns what is wrong with it, or NULL. */

static const char *read_credentials(struct reader *reader)
{
    struct server_url *url = reader->url;
    const char *at = reader->at;
    if (has_before_query(reader, "password=") || has_before_query(reader, "?password"))
        return "a password after the address is written ?password=";
    /* The last @, since a password may have one. A socket's path may have one too. */
    const char *end = memrchr(at, '@', (size_t)(reader->query - at));
    while (url->address.is_unix && end && end[1] != '/')
        end = memrchr(at, '@', (size_t)(end - at));
    if (!end)
        return NULL;
    if (url->address.is_unix && *at == '/')
        return "a password goes between unix:// and the path, and an @ before a / is written %40";
    const char *colon = memchr(at, ':', (size_t)(end - at));
    if ((colon && !copy_decoded(at, colon, false, url->user, sizeof url->user)) ||
        !copy_decoded(colon ? colon + 1 : at, end, false, url->password, sizeof url->password))
        return "the user or password is too long, or has a % that is not written %25";
    reader->has_credentials = true;
    reader->has_only_password = !colon;
    reader->at = end + 1;
    return NULL;
}

static const char *read_socket(struct reader *reader)
{
    const size_t room = sizeof((struct sockaddr_un *)NULL)->sun_path;
    if (*reader->at != '/' ||
        !copy_decoded(reader->at, reader->query, false, reader->url->address.host, room))
        return "a socket needs an absolute path of at most 107 bytes, as in unix:///run/redis.sock";
    reader->at = reader->query;
    return NULL;
}

/* As in redis://cache:6379@PASSWORD. */
static bool has_address_and_password_swapped(const struct reader *reader)
{
    const char *at = reader->url->password;
    bool is_port = (skip(&at, "6379") || skip(&at, "6380")) && (!*at || *at == '/');
    return is_port && !reader->has_port;
}

static const char *read_host(struct reader *reader)
{
    struct server_address *address = &reader->url->address;
    bool is_bracketed = skip(&reader->at, "[");
    const char *end = reader->at + strspn(reader->at, is_bracketed ? HOST_CHARACTERS ":%" : HOST_CHARACTERS);
    bool ends_well = is_bracketed ? *end == ']' : end == reader->query || *end == ':' || *end == '/';
    if (!ends_well || (end == reader->at && (is_bracketed || reader->has_credentials)) ||
        !copy_decoded(reader->at, end, false, address->host, sizeof address->host))
        return "the host is missing or broken; a ? in a password is written %3F";
    if (!address->host[0])
        memcpy(address->host, "localhost", sizeof "localhost");
    reader->at = end + is_bracketed;
    reader->has_port = skip(&reader->at, ":");
    if (reader->has_port && !copy_number(&reader->at, 1, 65535, address->port, sizeof address->port))
        return "the port is not a number from 1 to 65535";
    if (has_address_and_password_swapped(reader))
        return "the password goes before the host";
    char *database = reader->url->database;
    if (skip(&reader->at, "/") && reader->at < reader->query &&
        !copy_number(&reader->at, 0, INT32_MAX, database, sizeof reader->url->database))
        return "the database is not a number";
    return reader->at < reader->query ? "only the number of a database may follow the address" : NULL;
}

/* These tune redis-py's own client. */
static bool skip_tuning(const char **at)
{
    static const char *const names[] = {
        "client_name=",      "decode_responses=",      "encoding=",
        "encoding_errors=",  "health_check_interval=", "max_connections=",
        "protocol=",         "retry_on_timeout=",      "socket_connect_timeout=",
        "socket_keepalive=", "socket_timeout=",        "timeout="};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (skip(at, names[i]))
            return true;
    return false;
}

static const char *read_text_parameter(struct reader *reader, const char *end)
{
    struct server_url *url = reader->url;
    const struct {
        const char *name;
        char *text;
        size_t size;
    } texts[] = {{"username=", url->user, sizeof url->user},
                 {"password=", url->password, sizeof url->password},
                 {"ssl_ca_certs=", url->ca_file, URL_FILE_BYTES},
                 {"ssl_ca_path=", url->ca_folder, URL_FILE_BYTES},
                 {"ssl_certfile=", url->certificate_file, URL_FILE_BYTES},
                 {"ssl_keyfile=", url->key_file, URL_FILE_BYTES}};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        if (!skip(&reader->at, texts[i].name))
            continue;
        /* To redis-py, a single word before the @ is the user. */
        if (texts[i].text == url->password && reader->has_only_password)
            snprintf(url->user, sizeof url->user, "%.255s", url->password);
        if (!copy_decoded(reader->at, end, true, texts[i].text, texts[i].size))
            return "a parameter is too long, or has a % that is not written %25";
        return NULL;
    }
    return "a parameter is not known; in a password, ? is written %3F and & is written %26";
}

static const char *read_parameter(struct reader *reader, const char *end)
{
    const char **at = &reader->at;
    struct server_url *url = reader->url;
    if (*at == end || skip_tuning(at))
        return NULL;
    if (skip(at, "db=")) {
        bool is_number = copy_number(at, 0, INT32_MAX, url->database, sizeof url->database) && *at == end;
        return is_number ? NULL : "the database is not a number";
    }
    if (strncasecmp(*at, "ssl_", 4) == 0 && !url->has_tls)
        return "a parameter for TLS needs rediss://";
    if (skip(at, "ssl_cert_reqs=") || skip(at, "ssl_check_hostname=")) {
        bool is_on = skip(at, "required") || skip(at, "CERT_REQUIRED") || skip(at, "true") || skip(at, "1");
        return is_on && *at == end ? NULL
                                   : "the certificate is always checked; name its issuer with ssl_ca_certs=";
    }
    return read_text_parameter(reader, end);
}

static const char *read_after_scheme(struct reader *reader)
{
    reader->query = find_query(reader->at);
    const char *fault = read_credentials(reader);
    if (!fault)
        fault = reader->url->address.is_unix ? read_socket(reader) : read_host(reader);
    while (!fault && *reader->at) {
        reader->at++;
        const char *end = reader->at + strcspn(reader->at, "&");
        fault = read_parameter(reader, end);
        reader->at = end;
    }
    if (strcmp(reader->url->database, "0") == 0)
        reader->url->database[0] = '\0';
    return fault;
}

canon_status server_url_parse(const char *text, struct server_url *out, canon_error *error)
{
    *out = (struct server_url){.address.port = "6379"};
    for (const char *at = text; *at; at++)
        if (*at == ' ' || iscntrl((unsigned char)*at))
            return store_fail(error, CANON_INVALID_ARGUMENT,
                              "the server's URL is wrong: it has a space or a line break");
    struct reader reader = {.at = text, .url = out};
    const char **at = &reader.at;
    out->address.is_unix = skip(at, "unix://") || skip(at, "redis+unix://") || skip(at, "unix:");
    out->has_tls = !out->address.is_unix && (skip(at, "rediss://") || skip(at, "valkeys://"));
    if (reader.at == text && !skip(at, "redis://") && !skip(at, "valkey://"))
        return store_fail(error, CANON_UNSUPPORTED,
                          "a store's URL begins with redis://, rediss://, valkey://, valkeys:// or unix://, "
                          "and a folder with a : or an @ in its name is written ./NAME");
    const char *fault = read_after_scheme(&reader);
    return fault ? store_fail(error, CANON_INVALID_ARGUMENT, "the server's URL is wrong: %s", fault)
                 : CANON_OK;
}

void server_url_print(const struct server_url *url, char *out, size_t size)
{
    const struct server_address *address = &url->address;
    bool is_ipv6 = strchr(address->host, ':');
    if (address->is_unix)
        snprintf(out, size, "unix://%s%s%s", address->host, url->database[0] ? "?db=" : "", url->database);
    else
        snprintf(out, size, "%s://%s%s%s:%s%s%s", url->has_tls ? "rediss" : "redis", is_ipv6 ? "[" : "",
                 address->host, is_ipv6 ? "]" : "", address->port, url->database[0] ? "/" : "",
                 url->database);
}
