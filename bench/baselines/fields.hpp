// The kernel workloads with a key that is no plain struct: a string and a vector of four numbers.
#ifndef CANON_BENCH_FIELDS_HPP
#define CANON_BENCH_FIELDS_HPP

#include <string>
#include <vector>

#include "kernel_loops.h"

struct FieldsRequest {
    std::string op = "MatMul";
    std::vector<int64_t> dims = std::vector<int64_t>(4);
};

// Each lane fills one request again and again, so that no lookup allocates.
static INLINE const FieldsRequest &describe_fields(lane *lane, uint32_t number)
{
    if (!lane->local)
        lane->local = new FieldsRequest;
    auto &request = *static_cast<FieldsRequest *>(lane->local);
    request.dims[0] = number >> 7;
    request.dims[1] = request.dims[2] = number & 127;
    request.dims[3] = 256;
    return request;
}

#endif
