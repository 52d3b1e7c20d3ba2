#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace
{

size_t at(int row, int width)
{
    return static_cast<size_t>(row) * static_cast<size_t>(width);
}

std::vector<float> random_floats(std::mt19937 &random, size_t count, float limit)
{
    std::uniform_real_distribution<float> uniform(-limit, limit);
    std::vector<float> numbers(count);
    std::generate(numbers.begin(), numbers.end(), [&] { return uniform(random); });
    return numbers;
}

std::vector<float> apply_plainly(const Layer &layer, const std::vector<float> &input)
{
    std::vector<float> output(at(max_batch * max_length, layer.outputs));
    for (int row = 0; row < max_batch * max_length; row++) {
        float *sums = &output[at(row, layer.outputs)];
        for (int back = 0; back < layer.taps && back <= row % max_length; back++) {
            const float *channels = &input[at(row - back, layer.inputs)];
            for (int i = 0; i < layer.inputs; i++) {
                const float *weights =
                    &layer.weights[at((layer.taps - 1 - back) * layer.inputs + i, layer.outputs)];
                for (int o = 0; o < layer.outputs; o++)
                    sums[o] += channels[i] * weights[o];
            }
        }
    }
    for (float &sum : output)
        sum = std::max(sum, 0.0F);
    return output;
}

// Or the activations of a deep model would fade away, and any kernel would pass for right.
void scale_to_unit_size(Layer &layer, std::vector<float> &output)
{
    double squares = std::inner_product(output.begin(), output.end(), output.begin(), 0.0);
    auto factor = static_cast<float>(std::sqrt(static_cast<double>(output.size()) / squares));
    for (float &weight : layer.weights)
        weight *= factor;
    for (float &number : output)
        number *= factor;
}

Model make_model(std::mt19937 &random, std::vector<Layer> layers)
{
    Model model = {};
    model.input_channels = layers.front().inputs;
    model.output_channels = layers.back().outputs;
    model.input = model.expected = random_floats(random, at(max_batch * max_length, model.input_channels), 1);
    for (Layer &layer : layers) {
        layer.weights = random_floats(random, at(layer.taps * layer.inputs, layer.outputs), 1);
        model.expected = apply_plainly(layer, model.expected);
        scale_to_unit_size(layer, model.expected);
    }
    model.tolerance = 1e-4F * std::max(1.0F, static_cast<float>(layers.size()) / 16); // rounding adds up
    model.layers = std::move(layers);
    return model;
}

} // namespace

Traffic make_mixed_traffic(size_t requests)
{
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must be alike
    Traffic traffic;
    traffic.models = {make_model(random, {{64, 128, 3, {}}, {128, 256, 1, {}}, {256, 64, 1, {}}}),
                      make_model(random, {{32, 96, 5, {}}, {96, 96, 3, {}}, {96, 128, 1, {}}})};
    std::geometric_distribution<int> extra_batch(0.5);
    std::lognormal_distribution<double> length(std::log(24), 0.6);
    traffic.requests.resize(requests);
    for (size_t i = 0; i < requests; i++) {
        Request &request = traffic.requests[i];
        request.model = i < requests / 2 ? static_cast<int>(random() % model_count) : 0;
        request.batch = std::min(1 + extra_batch(random), max_batch);
        request.length = std::min(4 * static_cast<int>(std::ceil(length(random) / 4)), max_length);
    }
    return traffic;
}

Traffic make_looping_traffic(int layers, size_t requests)
{
    // oneDNN knows a kernel by its shape alone, so no two layers may have the same. Each pass over seventeen
    // widths takes a longer stride, which gives 272 different pairs.
    std::vector<Layer> shapes;
    for (int i = 0, width = 0; i < layers; i++) {
        int inputs = 32 + 4 * width;
        width = (width + 1 + i / 17) % 17;
        shapes.push_back({inputs, 32 + 4 * width, i % 2 ? 1 : 3, {}});
    }
    std::mt19937 random(2); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    return {{make_model(random, shapes)}, std::vector<Request>(requests, {0, 1, 32})};
}

Shape shape_of(const Model &model, const Request &request, int layer)
{
    if (model.layers[static_cast<size_t>(layer)].taps == 1) // a matmul sees only rows
        return {request.model, layer, 1, request.batch * request.length};
    return {request.model, layer, request.batch, request.length};
}

std::string name_of(const Shape &shape)
{
    return "model " + std::to_string(shape.model) + " layer " + std::to_string(shape.layer) + " " +
           std::to_string(shape.batch) + "x" + std::to_string(shape.length);
}

void copy_input(const Model &model, const Request &request, std::vector<float> &out_activations)
{
    size_t count = at(request.length, model.input_channels);
    out_activations.clear();
    for (int item = 0; item < request.batch; item++) {
        const float *first = &model.input[at(item * max_length, model.input_channels)];
        out_activations.insert(out_activations.end(), first, first + count);
    }
}

bool is_expected(const Model &model, const Request &request, const std::vector<float> &activations)
{
    size_t count = at(request.length, model.output_channels);
    if (activations.size() < count * static_cast<size_t>(request.batch))
        return false;
    unsigned wrong = 0;
    for (int item = 0; item < request.batch; item++) {
        const float *got = &activations[count * static_cast<size_t>(item)];
        const float *expected = &model.expected[at(item * max_length, model.output_channels)];
        for (size_t i = 0; i < count; i++)
            wrong += !(std::abs(got[i] - expected[i]) <= model.tolerance); // a NaN is wrong too
    }
    return wrong == 0;
}
