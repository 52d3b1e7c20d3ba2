/* Constructors of values, attrs and keys, which are written alike in C and C++.
 *
 *     canon_attr attrs[] = {canon_attr_dtype("T", CANON_DTYPE_FLOAT), canon_attr_shape("input", dims, 2)};
 *
 * They are inline, and an optimizing compiler measures a literal, so they cost no call.
 *
 * Ownership: nothing is copied. What a result points to must last as long as the result is used.
 * Errors:    none here. The call that takes the key checks it. */
#ifndef CANON_ATTR_H
#define CANON_ATTR_H

#include <string.h>

#include <canon/key.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Values, for the items of a list. Fields are set one by one: GCC would copy an initializer through memory.
 */

static inline canon_value canon_value_int(int64_t number)
{
    canon_value value;
    value.kind = CANON_KIND_INT;
    value.i = number;
    return value;
}

static inline canon_value canon_value_uint(uint64_t number)
{
    canon_value value;
    value.kind = CANON_KIND_UINT;
    value.u = number;
    return value;
}

static inline canon_value canon_value_float(float number)
{
    canon_value value;
    value.kind = CANON_KIND_FLOAT;
    value.f = number;
    return value;
}

static inline canon_value canon_value_double(double number)
{
    canon_value value;
    value.kind = CANON_KIND_DOUBLE;
    value.d = number;
    return value;
}

static inline canon_value canon_value_bool(bool flag)
{
    canon_value value;
    value.kind = CANON_KIND_BOOL;
    value.b = flag;
    return value;
}

static inline canon_value canon_value_dtype(canon_dtype dtype)
{
    canon_value value;
    value.kind = CANON_KIND_DTYPE;
    value.dtype = dtype;
    return value;
}

static inline canon_value canon_value_token(canon_token token)
{
    canon_value value;
    value.kind = CANON_KIND_TOKEN;
    value.token = token;
    return value;
}

static inline canon_value canon_value_bytes(const char *data, size_t size)
{
    canon_value value;
    value.kind = CANON_KIND_STRING;
    value.string.data = data;
    value.string.size = size;
    return value;
}

/* The same value as the bytes of `text` without its NUL. NULL gives no bytes. */
static inline canon_value canon_value_string(const char *text)
{
    return canon_value_bytes(text, text ? strlen(text) : 0);
}

static inline canon_value canon_value_shape(const int64_t *dims, int64_t rank)
{
    canon_value value;
    value.kind = CANON_KIND_SHAPE;
    value.shape.dims = dims;
    value.shape.rank = rank;
    return value;
}

static inline canon_value canon_value_tensor(const canon_tensor *tensor)
{
    canon_value value;
    value.kind = CANON_KIND_TENSOR;
    value.tensor = tensor;
    return value;
}

static inline canon_value canon_value_list(const canon_value *items, size_t count)
{
    canon_value value;
    value.kind = CANON_KIND_LIST;
    value.list.items = items;
    value.list.count = count;
    return value;
}

static inline canon_value canon_value_func(const canon_func *func)
{
    canon_value value;
    value.kind = CANON_KIND_FUNC;
    value.func = func;
    return value;
}

/* Attrs. A name is a C string. */

static inline canon_attr canon_attr_value(const char *name, canon_value value)
{
    canon_attr attr;
    attr.name.data = name;
    attr.name.size = name ? strlen(name) : 0;
    attr.value = value;
    return attr;
}

static inline canon_attr canon_attr_int(const char *name, int64_t number)
{
    return canon_attr_value(name, canon_value_int(number));
}

static inline canon_attr canon_attr_uint(const char *name, uint64_t number)
{
    return canon_attr_value(name, canon_value_uint(number));
}

static inline canon_attr canon_attr_float(const char *name, float number)
{
    return canon_attr_value(name, canon_value_float(number));
}

static inline canon_attr canon_attr_double(const char *name, double number)
{
    return canon_attr_value(name, canon_value_double(number));
}

static inline canon_attr canon_attr_bool(const char *name, bool flag)
{
    return canon_attr_value(name, canon_value_bool(flag));
}

static inline canon_attr canon_attr_dtype(const char *name, canon_dtype dtype)
{
    return canon_attr_value(name, canon_value_dtype(dtype));
}

static inline canon_attr canon_attr_token(const char *name, canon_token token)
{
    return canon_attr_value(name, canon_value_token(token));
}

static inline canon_attr canon_attr_bytes(const char *name, const char *data, size_t size)
{
    return canon_attr_value(name, canon_value_bytes(data, size));
}

static inline canon_attr canon_attr_string(const char *name, const char *text)
{
    return canon_attr_value(name, canon_value_string(text));
}

static inline canon_attr canon_attr_shape(const char *name, const int64_t *dims, int64_t rank)
{
    return canon_attr_value(name, canon_value_shape(dims, rank));
}

static inline canon_attr canon_attr_tensor(const char *name, const canon_tensor *tensor)
{
    return canon_attr_value(name, canon_value_tensor(tensor));
}

static inline canon_attr canon_attr_list(const char *name, const canon_value *items, size_t count)
{
    return canon_attr_value(name, canon_value_list(items, count));
}

static inline canon_attr canon_attr_func(const char *name, const canon_func *func)
{
    return canon_attr_value(name, canon_value_func(func));
}

/* A key with that name, which may be NULL, and every other field zero. Set its `bytes` or `attrs` afterwards.
 * On x86, GCC zeroes an initializer of this size by an instruction that can take a quarter of a hit. */
static inline canon_key canon_key_named(const char *name)
{
    canon_key key;
    key.name.data = name;
    key.name.size = name ? strlen(name) : 0;
    key.attrs = NULL;
    key.target.spec = NULL;
    key.options = NULL;
    key.interned = NULL;
    key.target.text.data = key.bytes.data = key.args.data = NULL;
    key.attr_count = key.target.text.size = key.bytes.size = key.args.size = 0;
    return key;
}

#ifdef __cplusplus
}
#endif
#endif
