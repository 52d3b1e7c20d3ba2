#include "key/tensor.h"

#include "key/format.h"

uint64_t tensor_element_count(canon_shape shape)
{
    if (shape.rank < 0)
        return TENSOR_COUNT_UNKNOWN;
    uint64_t count = 1;
    for (int64_t i = 0; i < shape.rank; i++) {
        if (shape.dims[i] < 0)
            return TENSOR_COUNT_UNKNOWN;
        if (__builtin_mul_overflow(count, (uint64_t)shape.dims[i], &count) || count == TENSOR_COUNT_UNKNOWN)
            count = TENSOR_COUNT_UNKNOWN - 1;
    }
    return count;
}

static bool is_zero(const char *element, size_t width)
{
    if (width >= 4)
        return width == 4 ? !load32(element) : !(load64(element) | load64(element + width - 8));
    return !(element[0] | element[width - 1]);
}

static size_t trim_content(canon_bytes content, size_t width, uint64_t count)
{
    ASSERT(width <= 16 && !(width & (width - 1)) && content.size % width == 0);
    const char *data = content.data;
    size_t size = count < content.size && count * width < content.size ? count * width : content.size;
    /* The repeats are the bytes that equal the byte one element before. */
    while (size >= width + 8 && load64(data + size - 8) == load64(data + size - 8 - width))
        size -= 8;
    size = (size + width - 1) & ~(width - 1);
    while (size > width && same_bytes_at(data + size - width, data + size - 2 * width, width))
        size -= width;
    return size == width && is_zero(data, width) ? 0 : size;
}

static size_t trim_strings(const canon_bytes *strings, size_t size, uint64_t count)
{
    if (count < size)
        size = count;
    while (size > 1 && bytes_equal(strings[size - 1], strings[size - 2]))
        size--;
    return size == 1 && strings[0].size == 0 ? 0 : size;
}

const char *tensor_trim(const canon_tensor *tensor, struct tensor_extent *out)
{
    size_t width = canon_dtype_width(tensor->dtype);
    *out = (struct tensor_extent){tensor->content.size, tensor->string_count};
    if (width && tensor->content.size & (width - 1))
        return "a tensor's content is not a whole number of elements";
    if (tensor->string_count && tensor->dtype != CANON_DTYPE_STRING)
        return "a tensor has strings, but another dtype";

    uint64_t count = tensor_element_count(tensor->shape);
    if (count == TENSOR_COUNT_UNKNOWN)
        return NULL;
    if (width)
        out->content_size = trim_content(tensor->content, width, count);
    else
        out->string_count = trim_strings(tensor->strings, tensor->string_count, count);
    return NULL;
}

uint64_t tensor_given_bytes(const canon_tensor *tensor)
{
    if (!tensor || !shape_valid(tensor->shape) || !bytes_valid(tensor->content) ||
        (tensor->string_count && !tensor->strings))
        return TENSOR_BROKEN;
    if (shape_dim_count(tensor->shape) > KEY_LONGEST_RUN / 8 || tensor->content.size > KEY_LONGEST_RUN ||
        tensor->string_count > KEY_LONGEST_RUN / 4)
        return TENSOR_BROKEN - 1;
    uint64_t bytes = shape_dim_count(tensor->shape) * 8 + tensor->content.size + tensor->string_count * 4;
    for (size_t i = 0; i < tensor->string_count; i++) {
        if (!bytes_valid(tensor->strings[i]))
            return TENSOR_BROKEN;
        if (tensor->strings[i].size > CANON_KEY_MAX_BYTES)
            return TENSOR_BROKEN - 1;
        bytes += tensor->strings[i].size;
    }
    return bytes;
}

uint64_t tensor_stored_count(const canon_tensor *tensor)
{
    size_t width = canon_dtype_width(tensor->dtype);
    return width ? tensor->content.size / width : tensor->string_count;
}

canon_bytes tensor_element(const canon_tensor *tensor, uint64_t index)
{
    static const char zero[16];
    size_t width = canon_dtype_width(tensor->dtype);
    uint64_t stored = tensor_stored_count(tensor);
    if (stored == 0)
        return (canon_bytes){zero, width};
    if (index >= stored)
        index = stored - 1;
    return width ? (canon_bytes){tensor->content.data + index * width, width} : tensor->strings[index];
}
