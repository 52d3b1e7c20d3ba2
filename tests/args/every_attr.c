/* Also compiled as C++, and searched for calls, by makes_no_call.sh. */
#include "every_attr.h"

void write_every_attr(const int64_t *dims, const canon_tensor *tensor, const canon_value *items,
                      const canon_func *func, canon_attr *out)
{
    *out++ = canon_attr_int("int", INT64_MIN);
    *out++ = canon_attr_uint("uint", UINT64_MAX);
    *out++ = canon_attr_float("float", 0.1F);
    *out++ = canon_attr_double("double", 0.1);
    *out++ = canon_attr_bool("bool", true);
    *out++ = canon_attr_dtype("dtype", CANON_DTYPE_HALF);
    *out++ = canon_attr_token("token", 7);
    *out++ = canon_attr_bytes("bytes", "a\0b", 3);
    *out++ = canon_attr_string("string", "NHWC");
    *out++ = canon_attr_shape("shape", dims, 2);
    *out++ = canon_attr_tensor("tensor", tensor);
    *out++ = canon_attr_list("list", items, 2);
    *out++ = canon_attr_func("func", func);
    *out = canon_attr_value("value", canon_value_int(1));
}
