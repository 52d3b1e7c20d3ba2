// A pool of workers that serves requests. How a layer finds its kernel is left to a Kernels.
#ifndef ONEDNN_SERVER_HPP
#define ONEDNN_SERVER_HPP

#include <condition_variable>
#include <deque>
#include <mutex>

#include <canon/canon.hpp>

#include "kernel.hpp"

// One request in flight.
struct Job {
    Request request = {};
    int layer = 0;
    std::vector<float> activations;
    std::chrono::steady_clock::time_point admitted;

    // What a subscription brought for this layer.
    canon::answer<Shape, Kernel> answer;
    std::exception_ptr failure;
    std::atomic<bool> half_met{false};
};

enum class Step {
    ran,
    parked, // Server::resume() will be called, and the worker must not touch the job again
    no_room,
    refused // its model has been unloaded
};

class Server;

class Kernels
{
  public:
    virtual ~Kernels() = default;

    // Runs the job's current layer.
    virtual Step run(Server &server, Job &job, Workspace &workspace) = 0;
    // Returns once nothing can use the model's weights or kernels again.
    virtual void unload(Server &server, int model) = 0;
    virtual uint64_t builds() const = 0;
};

struct Served {
    double seconds, p99_ms;
    uint64_t completed, wrong, refused;
    uint64_t bytes_left_by_unloaded;
};

class Server
{
  public:
    Server(Device &device, Traffic &traffic, Kernels &kernels);

    // Serves every request once, with four in flight for each worker, and unloads any second model halfway.
    Served serve(unsigned workers);

    void resume(Job &job);
    // Waits until no request for the model is in flight.
    void drain(int model);

    // Every cache builds with this, and so all share the packed weights alike.
    std::unique_ptr<Kernel> build(const Shape &shape, Workspace &workspace);
    Shape shape(const Job &job) const;
    const Layer &layer(const Shape &shape) const;

  private:
    void unload_halfway();
    void work(unsigned worker);
    void advance(Job &job, Workspace &workspace);
    void admit(Job &job);
    void finish(Job &job, Step last);
    Job *take();

    Device &device_;
    std::vector<Model> &models_;
    const std::vector<Request> &requests_;
    Kernels &kernels_;
    SharedWeights weights_;

    std::mutex mutex_; // guards the rest
    std::condition_variable has_work_, has_progressed_;
    std::deque<Job *> ready_;
    size_t admitted_ = 0, finished_ = 0, in_flight_[model_count] = {};
    std::vector<double> latencies_ms_;
    Served served_ = {};
};

// Ends the process with 1. No caller can go on after a kernel or a cache has failed.
[[noreturn]] void die(const std::exception &failure);

#endif
