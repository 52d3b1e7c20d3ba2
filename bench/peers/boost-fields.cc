// Boost's concurrent_flat_map, from a string and a vector to a shared_ptr. It cannot evict.
#include <boost/unordered/concurrent_flat_map.hpp>

#include "baselines/fields.hpp"
#include "baselines/kernels.hpp"

INLINE bool operator==(const FieldsRequest &a, const FieldsRequest &b)
{
    return a.op == b.op && a.dims == b.dims;
}

struct FieldsHash {
    using is_avalanching = std::true_type;

    INLINE size_t operator()(const FieldsRequest &key) const noexcept
    {
        return XXH3_64bits_withSeed(key.dims.data(), key.dims.size() * sizeof(int64_t),
                                    XXH3_64bits(key.op.data(), key.op.size()));
    }
};

struct Cache {
    boost::concurrent_flat_map<FieldsRequest, Kernel, FieldsHash> map;

    explicit Cache(size_t /*unused*/)
    {
    }

    INLINE Kernel get_or_build(lane *lane, uint32_t number)
    {
        const FieldsRequest &wanted = describe_fields(lane, number);
        Kernel found;
        auto copy_out = [&](const auto &entry) { found = entry.second; };
        if (!map.cvisit(wanted, copy_out))
            map.try_emplace_and_cvisit(wanted, build_kernel(lane, number), copy_out, copy_out);
        return found;
    }
};

extern "C" const subject peer_kernels = KernelSubject<Cache>::as_subject();
