// A flat map in each thread, in front of `mutex`. A hit shares nothing, but no kernel can ever be taken back.
#include <boost/unordered/unordered_flat_map.hpp>

#include "baselines/kernels.hpp"

class Cache
{
  public:
    explicit Cache(size_t most) : shared(most)
    {
    }

    INLINE const kernel *get_or_build(lane *lane, uint32_t number)
    {
        request wanted;
        describe_request(&wanted, number);
        // In the lane, since each round has new threads.
        if (!lane->local)
            lane->local = new Map;
        Map &own = *static_cast<Map *>(lane->local);
        auto found = own.find(wanted);
        if (found == own.end())
            found = own.emplace(wanted, shared.get_or_build(lane, number)).first;
        return found->second.get();
    }

  private:
    using Map = boost::unordered_flat_map<request, Kernel, RequestHash>;
    MutexCache shared;
};

extern "C" const subject peer_kernels = KernelSubject<Cache>::as_subject();
