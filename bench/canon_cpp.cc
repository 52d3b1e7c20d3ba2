// canon::cache<Key, T> in the kernel workloads: with the plain request, and with a string and a vector.
#include <canon/canon.hpp>

#include "baselines/fields.hpp"
#include "baselines/kernels.hpp"

namespace
{

template <class Key> class Kernels
{
  public:
    explicit Kernels(size_t most) : cache_(canon::cache_options{most, 0, nullptr, nullptr})
    {
    }

    INLINE canon::ref<kernel> get_or_build(lane *lane, uint32_t number)
    {
        auto build = [lane, number] {
            lane->builds++;
            return kernel{number, nullptr};
        };
        if constexpr (std::is_same_v<Key, request>) {
            request wanted;
            describe_request(&wanted, number);
            return cache_.get_or_build(wanted, build);
        } else {
            return cache_.get_or_build(describe_fields(lane, number), build);
        }
    }

  private:
    canon::cache<Key, kernel> cache_;
};

} // namespace

extern "C" const subject canon_cpp_kernels = KernelSubject<Kernels<request>>::as_subject();
extern "C" const subject canon_fields_kernels = KernelSubject<Kernels<FieldsRequest>>::as_subject();
