// The server's kernels in a canon::cache.
#ifndef ONEDNN_WITH_CANON_HPP
#define ONEDNN_WITH_CANON_HPP

#include "server.hpp"

// A fault to plant, which shows that the checks notice it.
enum class Fault {
    none,
    short_key,
    no_reservation
};

class CanonKernels final : public Kernels
{
  public:
    CanonKernels(canon::cache_options options, Fault fault);

    Step run(Server &server, Job &job, Workspace &workspace) override;
    void unload(Server &server, int model) override;
    uint64_t builds() const override;

    const canon::cache<Shape, Kernel> &cache() const
    {
        return cache_;
    }
    const canon::owner &owner(int model) const
    {
        return owners_[model];
    }

  private:
    bool ask(Server &server, Job &job);
    bool build(Server &server, Job &job, Workspace &workspace);

    canon::cache<Shape, Kernel> cache_;
    canon::owner owners_[model_count];
    Fault fault_;
};

#endif
