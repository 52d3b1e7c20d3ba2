/* The one form of a constant. */
#ifndef CANON_LIB_KEY_TENSOR_H
#define CANON_LIB_KEY_TENSOR_H

#include <canon/value.h>

#define TENSOR_COUNT_UNKNOWN UINT64_MAX

/* How many elements a valid shape has. It saturates just below TENSOR_COUNT_UNKNOWN. */
uint64_t tensor_element_count(canon_shape shape);

#define TENSOR_BROKEN UINT64_MAX

/* The bytes that reading the tensor goes through, or TENSOR_BROKEN if it or one of its arrays is NULL. */
uint64_t tensor_given_bytes(const canon_tensor *tensor);

/* How much of a tensor's `content` and `strings` its identity needs. */
struct tensor_extent {
    size_t content_size;
    size_t string_count;
};

/* Leaves out elements beyond the shape, trailing repeats, and a lone zero, in time that follows the stored
 * bytes. The tensor is not broken. Returns NULL, or what else is wrong with it. */
const char *tensor_trim(const canon_tensor *tensor, struct tensor_extent *out);

/* For a valid tensor. Any index has an element, since the last one repeats. */
uint64_t tensor_stored_count(const canon_tensor *tensor);
canon_bytes tensor_element(const canon_tensor *tensor, uint64_t index);

#endif
