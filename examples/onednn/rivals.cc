#include "rivals.hpp"

#include <shared_mutex>
#include <unordered_map>

namespace
{

class MapKernels final : public Kernels
{
  public:
    Step run(Server &server, Job &job, Workspace &workspace) override
    {
        find_or_build(server, server.shape(job), workspace)->run(job.activations, workspace);
        return Step::ran;
    }

    void unload(Server &server, int model) override
    {
        server.drain(model);
        Map dropped; // destroyed outside the lock
        std::lock_guard lock(mutex_);
        dropped.swap(kernels_[model]);
    }

    uint64_t builds() const override
    {
        return builds_;
    }

  private:
    using Map = std::unordered_map<int32_t, std::shared_ptr<const Kernel>>;

    std::shared_ptr<const Kernel> find_or_build(Server &server, const Shape &shape, Workspace &workspace)
    {
        int32_t key = shape.layer << 24 | shape.batch << 16 | shape.length;
        Map &kernels = kernels_[shape.model];
        {
            std::shared_lock lock(mutex_);
            if (auto found = kernels.find(key); found != kernels.end())
                return found->second;
        }
        const Layer &layer = server.layer(shape);
        std::shared_ptr<const Kernel> built =
            build_kernel(server.device(), layer, shape.model, plan(server.device(), layer, shape), workspace);
        builds_++;
        std::lock_guard lock(mutex_);
        return kernels.try_emplace(key, built).first->second;
    }

    std::shared_mutex mutex_;
    Map kernels_[model_count];
    std::atomic<uint64_t> builds_{0};
};

class OnednnKernels final : public Kernels
{
  public:
    Step run(Server &server, Job &job, Workspace &workspace) override
    {
        Shape shape = server.shape(job);
        dnnl::primitive_desc planned = plan(server.device(), server.layer(shape), shape);
        Kernel(planned, weights(server, shape, planned.weights_desc(0), workspace))
            .run(job.activations, workspace);
        return Step::ran;
    }

    // The model's primitives stay in oneDNN's cache until they are evicted. No call drops only them.
    void unload(Server &server, int model) override
    {
        server.drain(model);
        std::lock_guard lock(mutex_);
        packed_[model].clear();
    }

    uint64_t builds() const override
    {
        return 0;
    }

  private:
    struct Packed {
        int layer;
        dnnl::memory::desc layout;
        std::shared_ptr<const PackedWeights> weights;
    };

    std::shared_ptr<const PackedWeights> weights(Server &server, const Shape &shape,
                                                 const dnnl::memory::desc &layout, Workspace &workspace)
    {
        {
            std::shared_lock lock(mutex_);
            for (const Packed &each : packed_[shape.model])
                if (each.layer == shape.layer && each.layout == layout)
                    return each.weights;
        }
        auto made = std::make_shared<const PackedWeights>(server.device(), server.layer(shape), shape.model,
                                                          layout, workspace);
        std::lock_guard lock(mutex_);
        packed_[shape.model].push_back({shape.layer, layout, made});
        return made;
    }

    std::shared_mutex mutex_;
    std::vector<Packed> packed_[model_count];
};

} // namespace

std::unique_ptr<Kernels> make_map_kernels()
{
    return std::make_unique<MapKernels>();
}

std::unique_ptr<Kernels> make_onednn_kernels()
{
    return std::make_unique<OnednnKernels>();
}
