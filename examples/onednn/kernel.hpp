// A layer as a oneDNN primitive, and the memory that it takes.
#ifndef ONEDNN_KERNEL_HPP
#define ONEDNN_KERNEL_HPP

#include <atomic>
#include <memory>

#include <oneapi/dnnl/dnnl.hpp>

#include "model.hpp"

// Stands for a device. It counts its memory itself, so that the budget is checked without trusting a cache.
struct Device {
    dnnl::engine engine{dnnl::engine::kind::cpu, 0};
    std::atomic<uint64_t> bytes[model_count] = {};
    std::atomic<uint64_t> total_bytes{0}, peak_bytes{0};
    std::atomic<uint64_t> packings{0}, peak_packings{0};
};

// What one worker needs to run any kernel. Make it on that worker's thread.
struct Workspace {
    dnnl::stream stream;
    std::vector<char> scratch;
    std::vector<float> output;
};

Workspace make_workspace(const Device &device);

// oneDNN's choice of implementation. It is cheap beside a build, and tells how much memory that will take.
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

// Any number of threads may run one at once.
class Kernel
{
  public:
    // Generates the code, unless oneDNN's cache has it.
    Kernel(const dnnl::primitive_desc &planned, std::shared_ptr<const PackedWeights> weights);

    void run(std::vector<float> &activations, Workspace &workspace) const;

  private:
    dnnl::primitive primitive_;
    dnnl::memory::desc input_, output_, scratch_;
    std::shared_ptr<const PackedWeights> weights_;
};

// A kernel with weights of its own.
std::unique_ptr<Kernel> build_kernel(Device &device, const Layer &layer, int model,
                                     const dnnl::primitive_desc &planned, Workspace &workspace);

#endif
