#include "rivals.hpp"

#include <list>
#include <unordered_map>

namespace
{

class OnednnKernels final : public Kernels
{
  public:
    Step run(Server &server, Job &job, Workspace &workspace) override
    {
        server.build(server.shape(job), workspace)->run(job.activations, workspace);
        return Step::ran;
    }

    // The model's primitives stay in oneDNN's cache until they are evicted. No call drops only them.
    void unload(Server &server, int model) override
    {
        server.drain(model);
    }

    uint64_t builds() const override
    {
        return 0;
    }
};

class Lru
{
  public:
    std::shared_ptr<const Kernel> find(const Shape &shape)
    {
        std::lock_guard lock(mutex_);
        auto found = places_.find(key_of(shape));
        if (found == places_.end())
            return nullptr;
        order_.splice(order_.begin(), order_, found->second);
        return found->second->kernel;
    }

    void add(const Shape &shape, std::shared_ptr<const Kernel> kernel, size_t room)
    {
        Order evicted; // destroyed outside the lock
        std::lock_guard lock(mutex_);
        if (places_.count(key_of(shape)))
            return;
        order_.push_front({shape, std::move(kernel)});
        places_[key_of(shape)] = order_.begin();
        if (order_.size() > room) {
            places_.erase(key_of(order_.back().shape));
            evicted.splice(evicted.begin(), order_, std::prev(order_.end()));
        }
    }

    void drop(int model)
    {
        Order dropped;
        std::lock_guard lock(mutex_);
        for (auto next = order_.begin(); next != order_.end();) {
            auto place = next++;
            if (place->shape.model == model) {
                places_.erase(key_of(place->shape));
                dropped.splice(dropped.begin(), order_, place);
            }
        }
    }

  private:
    struct Entry {
        Shape shape;
        std::shared_ptr<const Kernel> kernel;
    };
    using Order = std::list<Entry>; // the newest first

    static int32_t key_of(const Shape &shape)
    {
        return shape.model << 28 | shape.layer << 20 | shape.batch << 16 | shape.length;
    }

    std::mutex mutex_;
    Order order_;
    std::unordered_map<int32_t, Order::iterator> places_;
};

class LruKernels final : public Kernels
{
  public:
    LruKernels(size_t count, size_t room) : caches_(count), room_of_each_(room / count)
    {
    }

    Step run(Server &server, Job &job, Workspace &workspace) override
    {
        Shape shape = server.shape(job);
        Lru &cache = caches_[workspace.worker % caches_.size()];
        std::shared_ptr<const Kernel> kernel = cache.find(shape);
        if (!kernel) {
            kernel = server.build(shape, workspace);
            builds_++;
            cache.add(shape, kernel, room_of_each_);
        }
        kernel->run(job.activations, workspace);
        return Step::ran;
    }

    void unload(Server &server, int model) override
    {
        server.drain(model);
        for (Lru &cache : caches_)
            cache.drop(model);
    }

    uint64_t builds() const override
    {
        return builds_;
    }

  private:
    std::vector<Lru> caches_;
    size_t room_of_each_;
    std::atomic<uint64_t> builds_{0};
};

} // namespace

std::unique_ptr<Kernels> make_onednn_kernels()
{
    return std::make_unique<OnednnKernels>();
}

std::unique_ptr<Kernels> make_lru_kernels(size_t count, size_t room)
{
    return std::make_unique<LruKernels>(count, room);
}
