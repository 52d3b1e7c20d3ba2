/* TLS, through OpenSSL. It works on memory alone: connection.c moves the bytes, so that they have its
 * deadlines, and raise no SIGPIPE. It is built only with CANON_HAS_OPENSSL. */
#ifndef CANON_LIB_STORE_TLS_H
#define CANON_LIB_STORE_TLS_H

#include "url.h"

/* What the connections to one server share. Any thread may use it. */
typedef struct ssl_ctx_st tls_settings;
typedef struct ssl_st tls_session;

/* Reads the certificates that the URL names, or else the system's, or those of SSL_CERT_FILE or SSL_CERT_DIR.
 */
canon_status tls_settings_create(const struct server_url *url, tls_settings **out, canon_error *error);
void tls_settings_free(tls_settings *settings); /* NULL is ignored */

canon_status tls_session_create(tls_settings *settings, const char *host, tls_session **out,
                                canon_error *error);
void tls_session_free(tls_session *session); /* NULL is ignored */

/* CANON_BUSY until it has been fed enough. The certificate must be for `host`, or for `other_host`. */
canon_status tls_shake_hands(tls_session *session, const char *host, const char *other_host,
                             canon_error *error);

canon_status tls_encrypt(tls_session *session, const char *data, size_t size, canon_error *error);

/* Moves up to `size` bytes that must be sent to `out`, and returns how many. */
size_t tls_take_output(tls_session *session, char *out, size_t size);

/* Gives it bytes that have been received. */
canon_status tls_feed(tls_session *session, const char *data, size_t size, canon_error *error);

/* `*out_size` is 0 if it must be fed first. */
canon_status tls_decrypt(tls_session *session, char *out, size_t size, size_t *out_size, canon_error *error);

#endif
