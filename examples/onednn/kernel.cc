#include "kernel.hpp"

#include <mutex>

#include <dlfcn.h>

namespace
{

using Tag = dnnl::memory::format_tag;

dnnl::memory::desc floats(const dnnl::memory::dims &dims, Tag layout)
{
    return {dims, dnnl::memory::data_type::f32, layout};
}

dnnl::memory::desc weights_of(const Layer &layer, bool as_stored)
{
    if (layer.taps == 1)
        return floats({layer.inputs, layer.outputs}, as_stored ? Tag::ab : Tag::any);
    return floats({layer.outputs, layer.inputs, layer.taps}, as_stored ? Tag::wio : Tag::any);
}

// oneDNN 3 changed how both the ReLU and the plan are written.
template <class Operation, class... Arguments>
dnnl::primitive_desc plan_with_relu(const dnnl::engine &engine, const Arguments &...arguments)
{
    dnnl::post_ops relu;
    dnnl::primitive_attr attr;
    attr.set_scratchpad_mode(dnnl::scratchpad_mode::user); // or threads could not share the primitive
#if DNNL_VERSION_MAJOR >= 3
    relu.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    attr.set_post_ops(relu);
    return typename Operation::primitive_desc(engine, arguments..., attr);
#else
    relu.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
    attr.set_post_ops(relu);
    return typename Operation::primitive_desc(typename Operation::desc(arguments...), attr, engine);
#endif
}

void raise_peak(std::atomic<uint64_t> &peak, uint64_t now)
{
    for (uint64_t seen = peak; now > seen && !peak.compare_exchange_weak(seen, now);) {
    }
}

} // namespace

Workspace make_workspace(const Device &device, unsigned worker)
{
    // The workers are the parallelism. This asks whichever OpenMP oneDNN was linked with, for this thread.
    if (void *set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads"))
        reinterpret_cast<void (*)(int)>(set_threads)(1);
    return {worker, dnnl::stream(device.engine), {}, {}};
}

dnnl::primitive_desc plan(const Device &device, const Layer &layer, const Shape &shape)
{
    using Dims = dnnl::memory::dims;
    if (layer.taps == 1)
        return plan_with_relu<dnnl::matmul>(device.engine, floats({shape.length, layer.inputs}, Tag::ab),
                                            weights_of(layer, false),
                                            floats({shape.length, layer.outputs}, Tag::ab));
    return plan_with_relu<dnnl::convolution_forward>(
        device.engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
        floats({shape.batch, layer.inputs, shape.length}, Tag::nwc), weights_of(layer, false),
        floats({shape.batch, layer.outputs, shape.length}, Tag::nwc), /*strides*/ Dims{1},
        /*padding before*/ Dims{layer.taps - 1}, /*and after*/ Dims{0});
}

PackedWeights::PackedWeights(Device &device, const Layer &layer, int model, const dnnl::memory::desc &layout,
                             Workspace &workspace)
    : device_(device), model_(model), size_(layout.get_size()), memory_(layout, device.engine)
{
    dnnl::memory stored(weights_of(layer, true), device.engine, const_cast<float *>(layer.weights.data()));
    dnnl::reorder(stored, memory_).execute(workspace.stream, stored, memory_);
    workspace.stream.wait();

    device.weight_bytes[model] += size_;
}

PackedWeights::~PackedWeights()
{
    device_.weight_bytes[model_] -= size_;
}

std::shared_ptr<const PackedWeights> SharedWeights::find(const Shape &shape,
                                                         const dnnl::memory::desc &layout) const
{
    for (auto [each, end] = by_layer_[shape.model].equal_range(shape.layer); each != end; ++each)
        if (each->second.first == layout)
            return each->second.second;
    return nullptr;
}

std::shared_ptr<const PackedWeights> SharedWeights::get(const Shape &shape, const Layer &layer,
                                                        const dnnl::memory::desc &layout,
                                                        Workspace &workspace)
{
    {
        std::shared_lock lock(mutex_);
        if (auto found = find(shape, layout))
            return found;
    }
    std::lock_guard lock(mutex_);
    auto packed = find(shape, layout);
    if (!packed) {
        packed = std::make_shared<const PackedWeights>(device_, layer, shape.model, layout, workspace);
        by_layer_[shape.model].emplace(shape.layer, std::pair(layout, packed));
    }
    return packed;
}

void SharedWeights::forget(int model)
{
    std::lock_guard lock(mutex_);
    by_layer_[model].clear();
}

Kernel::Kernel(Device &device, const dnnl::primitive_desc &planned,
               std::shared_ptr<const PackedWeights> weights)
    : device_(device), primitive_(planned), input_(planned.src_desc(0)), output_(planned.dst_desc(0)),
      scratch_(planned.scratchpad_desc()), weights_(std::move(weights))
{
    raise_peak(device.peak_kernels, ++device.kernels);
}

Kernel::~Kernel()
{
    device_.kernels--;
}

void Kernel::run(std::vector<float> &activations, Workspace &workspace) const
{
    dnnl::engine engine = workspace.stream.get_engine();
    // A planted wrong kernel leaves too little for the next. That must give a wrong result, not a crash.
    activations.resize(std::max(activations.size(), input_.get_size() / sizeof(float)));
    workspace.output.resize(std::max(workspace.output.size(), output_.get_size() / sizeof(float)));
    workspace.scratch.resize(std::max(workspace.scratch.size(), scratch_.get_size()));
    primitive_.execute(workspace.stream,
                       {{DNNL_ARG_SRC, {input_, engine, activations.data()}},
                        {DNNL_ARG_WEIGHTS, weights_->memory()},
                        {DNNL_ARG_DST, {output_, engine, workspace.output.data()}},
                        {DNNL_ARG_SCRATCHPAD, {scratch_, engine, workspace.scratch.data()}}});
    workspace.stream.wait();
    activations.swap(workspace.output);
}
