#include "constant.h"

#include <string.h>

canon_shape convert_shape(struct job *job, const Tf__Shape *shape)
{
    if (!shape || shape->unknown_rank)
        return (canon_shape){NULL, shape ? CANON_UNKNOWN_RANK : 0};
    int64_t *dims = NEW(job, int64_t, shape->n_dim);
    for (size_t i = 0; i < shape->n_dim; i++)
        dims[i] = shape->dim[i]->size;
    return (canon_shape){dims, (int64_t)shape->n_dim};
}

/* UINT64_MAX if the shape is not fully known, or is too large. */
static uint64_t element_count(canon_shape shape)
{
    uint64_t count = 1;
    for (int64_t i = 0; i < shape.rank; i++)
        if (shape.dims[i] < 0 || __builtin_mul_overflow(count, (uint64_t)shape.dims[i], &count))
            return UINT64_MAX;
    return shape.rank < 0 ? UINT64_MAX : count;
}

#define FIELD_BYTES(tensor, field) \
    ((canon_bytes){(const char *)(tensor)->field, (tensor)->n_##field * sizeof *(tensor)->field})

/* Keeps the low `width` bytes of each 32-bit number. */
static canon_bytes narrow(struct job *job, canon_bytes numbers, size_t width)
{
    size_t count = numbers.size / 4;
    char *content = NEW(job, char, count *width);
    for (size_t i = 0; i < count; i++)
        memcpy(content + i * width, numbers.data + i * 4, width);
    return (canon_bytes){content, count * width};
}

static canon_bytes typed_content(struct job *job, const Tf__Tensor *tensor, size_t width)
{
    switch (tensor->dtype) {
    case TF__DTYPE__DT_FLOAT:
        return FIELD_BYTES(tensor, float_val);
    case TF__DTYPE__DT_DOUBLE:
        return FIELD_BYTES(tensor, double_val);
    case TF__DTYPE__DT_COMPLEX64:
        return FIELD_BYTES(tensor, scomplex_val);
    case TF__DTYPE__DT_COMPLEX128:
        return FIELD_BYTES(tensor, dcomplex_val);
    case TF__DTYPE__DT_INT64:
        return FIELD_BYTES(tensor, int64_val);
    case TF__DTYPE__DT_UINT32:
        return FIELD_BYTES(tensor, uint32_val);
    case TF__DTYPE__DT_UINT64:
        return FIELD_BYTES(tensor, uint64_val);
    case TF__DTYPE__DT_BOOL:
        return narrow(job, FIELD_BYTES(tensor, bool_val), width);
    case TF__DTYPE__DT_HALF:
    case TF__DTYPE__DT_BFLOAT16:
        return narrow(job, FIELD_BYTES(tensor, half_val), width);
    default:
        if (tensor->dtype >= TF__DTYPE__DT_FLOAT8_E5M2 && tensor->dtype <= TF__DTYPE__DT_FLOAT8_E5M2FNUZ)
            return bytes_of(tensor->float8_val);
        return width == 4 ? FIELD_BYTES(tensor, int_val) : narrow(job, FIELD_BYTES(tensor, int_val), width);
    }
}

/* As content, strings are all their lengths and then all their bytes. */
static bool split_strings(struct job *job, canon_bytes content, uint64_t count, canon_tensor *tensor)
{
    if (count > content.size)
        return false;
    canon_bytes *strings = NEW(job, canon_bytes, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t size = 0;
        if (!wire_take_number(&content, &size))
            return false;
        strings[i].size = size;
    }
    for (size_t i = 0; i < count; i++) {
        if (strings[i].size > content.size)
            return false;
        strings[i].data = content.data;
        content = bytes_from(content, strings[i].size);
    }
    tensor->strings = strings;
    tensor->string_count = count;
    return content.size == 0;
}

static bool convert_strings(struct job *job, const Tf__Tensor *stored, canon_tensor *tensor)
{
    if (stored->tensor_content.len)
        return split_strings(job, bytes_of(stored->tensor_content), element_count(tensor->shape), tensor);
    canon_bytes *strings = NEW(job, canon_bytes, stored->n_string_val);
    for (size_t i = 0; i < stored->n_string_val; i++)
        strings[i] = bytes_of(stored->string_val[i]);
    tensor->strings = strings;
    tensor->string_count = stored->n_string_val;
    return true;
}

static bool convert_numbers(struct job *job, const Tf__Tensor *stored, canon_tensor *tensor, size_t width)
{
    bool is_packed = stored->tensor_content.len != 0;
    canon_bytes content = is_packed ? bytes_of(stored->tensor_content) : typed_content(job, stored, width);
    tensor->content = (canon_bytes){content.data, content.size - content.size % width};
    /* Only the typed fields are padded or cut to the shape. */
    return content.size % width == 0 && (!is_packed || content.size / width == element_count(tensor->shape));
}

const canon_tensor *convert_tensor(struct job *job, const Tf__Tensor *stored, bool *inexact)
{
    canon_tensor *tensor = NEW(job, canon_tensor, 1);
    tensor->dtype = (canon_dtype)stored->dtype;
    tensor->shape = convert_shape(job, stored->tensor_shape);
    size_t width = canon_dtype_width(tensor->dtype);
    if (tensor->dtype == CANON_DTYPE_STRING)
        *inexact |= !convert_strings(job, stored, tensor);
    else
        *inexact |= !width || !convert_numbers(job, stored, tensor, width);
    return tensor;
}
