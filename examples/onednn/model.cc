#include "model.hpp"

#include <algorithm>
#include <cmath>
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

Model make_model(std::mt19937 &random, std::vector<Layer> layers)
{
    Model model = {};
    model.input_channels = layers.front().inputs;
    model.output_channels = layers.back().outputs;
    model.input = model.expected = random_floats(random, at(max_batch * max_length, model.input_channels), 1);
    for (Layer &layer : layers) {
        int terms = layer.taps * layer.inputs;
        layer.weights =
            random_floats(random, at(terms, layer.outputs), std::sqrt(6 / static_cast<float>(terms)));
        model.expected = apply_plainly(layer, model.expected);
    }
    model.layers = std::move(layers);
    return model;
}

} // namespace

std::vector<Model> make_models()
{
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must be alike
    return {make_model(random, {{64, 128, 3, {}}, {128, 256, 1, {}}, {256, 64, 1, {}}}),
            make_model(random, {{32, 96, 5, {}}, {96, 96, 3, {}}, {96, 128, 1, {}}})};
}

std::vector<Request> make_requests(size_t count)
{
    std::mt19937 random(2); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::geometric_distribution<int> extra_batch(0.5);
    std::lognormal_distribution<double> length(std::log(24), 0.6);
    std::vector<Request> requests(count);
    for (size_t i = 0; i < count; i++) {
        requests[i].model = i < count / 2 ? static_cast<int>(random() % model_count) : 0;
        requests[i].batch = std::min(1 + extra_batch(random), max_batch);
        requests[i].length = std::min(4 * static_cast<int>(std::ceil(length(random) / 4)), max_length);
    }
    return requests;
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
            wrong += !(std::abs(got[i] - expected[i]) <= 1e-4F); // a NaN is wrong too
    }
    return wrong == 0;
}
