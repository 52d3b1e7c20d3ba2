// The models, their requests, and the plain reference for their results. Nothing here uses oneDNN.
#ifndef ONEDNN_MODEL_HPP
#define ONEDNN_MODEL_HPP

#include <cstdint>
#include <string>
#include <vector>

constexpr int max_batch = 8, max_length = 128;
constexpr int model_count = 2, unloaded_model = 1;

// Activations are [batch][length][channels]. A layer of one tap is a matmul, and any other a causal
// convolution along the length. A ReLU follows both.
struct Layer {
    int inputs, outputs, taps;
    std::vector<float> weights; // [taps][inputs][outputs]
};

struct Model {
    std::vector<Layer> layers;
    // For the largest request. No layer looks ahead or across the batch, so a smaller request's input and
    // result are a corner of these.
    std::vector<float> input, expected;
    int input_channels, output_channels;
    float tolerance; // of each element of a result
};

struct Request {
    int model, batch, length;
};

// All that a kernel depends on. It is the cache's key.
struct Shape {
    int32_t model, layer, batch, length;
};

// The same on every call.
struct Traffic {
    std::vector<Model> models;
    std::vector<Request> requests;
};

// Two models of three layers, and requests of many shapes. Those of the second half are all for the model
// that stays.
Traffic make_mixed_traffic(size_t requests);

// One model, whose every layer needs a kernel of its own, and requests of one shape.
Traffic make_looping_traffic(int layers, size_t requests);

Shape shape_of(const Model &model, const Request &request, int layer);
std::string name_of(const Shape &shape);

void copy_input(const Model &model, const Request &request, std::vector<float> &out_activations);
bool is_expected(const Model &model, const Request &request, const std::vector<float> &activations);

#endif
