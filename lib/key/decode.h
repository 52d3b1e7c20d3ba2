/* Reading encodings, which may have come from anywhere. */
#ifndef CANON_LIB_KEY_DECODE_H
#define CANON_LIB_KEY_DECODE_H

#include <canon/key.h>

/* As key_decode(), but the key points into `encoding`, which must outlive it. */
canon_status key_decode_borrowing(canon_context *context, canon_bytes encoding, canon_key **out_key);

/* The arguments of a decoded key. */
canon_list key_decoded_args(const canon_key *key);

/* Whether canon_args_finish() could have made `args`. */
canon_status decode_check_args(canon_bytes args, canon_error *error);

/* Whether a valid encoding holds any token. */
bool key_encoded_has_any_token(canon_bytes encoding);

#endif
