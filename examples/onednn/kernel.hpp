// A layer as a oneDNN primitive, and the memory that it takes.
#ifndef ONEDNN_KERNEL_HPP
#define ONEDNN_KERNEL_HPP

#include <atomic>
#include <map>
#include <memory>
#include <shared_mutex>

#include <oneapi/dnnl/dnnl.hpp>

#include "model.hpp"

// oneDNN does not tell how much code it generates, so every kernel counts for the same.
constexpr uint64_t kernel_bytes = 1 << 20;

// Stands for a device. It counts what is alive itself, so that a bound is checked without trusting a cache.
struct Device {
    dnnl::engine engine{dnnl::engine::kind::cpu, 0};
    std::atomic<uint64_t> weight_bytes[model_count] = {};
    std::atomic<uint64_t> kernels{0}, peak_kernels{0};
};

// What one worker needs to run any kernel. Make it on that worker's thread.
struct Workspace {
    unsigned worker;
    dnnl::stream stream;
    std::vector<char> scratch;
    std::vector<float> output;
};

Workspace make_workspace(const Device &device, unsigned worker);

// oneDNN's choice of implementation. It is cheap beside a build.
dnnl::primitive_desc plan(const Device &device, const Layer &layer, const Shape &shape);

// A layer's weights on the device, in the layout that a plan asks for.
class PackedWeights
{
  public:
    PackedWeights(Device &device, const Layer &layer, int model, const dnnl::memory::desc &layout,
                  Workspace &workspace);
    PackedWeights(const PackedWeights &) = delete;
    ~PackedWeights();

    const dnnl::memory &memory() const
    {
        return memory_;
    }

  private:
    Device &device_;
    int model_;
    size_t size_;
    dnnl::memory memory_;
};

// Packs each layer's weights once for each layout, for all its kernels. Any thread may use it.
class SharedWeights
{
  public:
    explicit SharedWeights(Device &device) : device_(device)
    {
    }

    std::shared_ptr<const PackedWeights> get(const Shape &shape, const Layer &layer,
                                             const dnnl::memory::desc &layout, Workspace &workspace);
    // Its weights go with the last of its kernels.
    void forget(int model);

  private:
    using Packings = std::multimap<int, std::pair<dnnl::memory::desc, std::shared_ptr<const PackedWeights>>>;

    std::shared_ptr<const PackedWeights> find(const Shape &shape, const dnnl::memory::desc &layout) const;

    Device &device_;
    std::shared_mutex mutex_;
    Packings by_layer_[model_count];
};

// Any number of threads may run one at once.
class Kernel
{
  public:
    // Generates the code, unless oneDNN's cache has it.
    Kernel(Device &device, const dnnl::primitive_desc &planned, std::shared_ptr<const PackedWeights> weights);
    Kernel(const Kernel &) = delete;
    ~Kernel();

    void run(std::vector<float> &activations, Workspace &workspace) const;

  private:
    Device &device_;
    dnnl::primitive primitive_;
    dnnl::memory::desc input_, output_, scratch_;
    std::shared_ptr<const PackedWeights> weights_;
};

#endif
