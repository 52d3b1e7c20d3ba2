#include "server.hpp"

#include <algorithm>
#include <thread>

using Clock = std::chrono::steady_clock;

void die(const std::exception &failure)
{
    std::fprintf(stderr, "onednn: %s\n", failure.what());
    std::_Exit(1);
}

Server::Server(Device &device, Traffic &traffic, Kernels &kernels)
    : device_(device), models_(traffic.models), requests_(traffic.requests), kernels_(kernels),
      weights_(device)
{
}

Served Server::serve(unsigned workers)
{
    Clock::time_point start = Clock::now();
    std::vector<Job> jobs(4 * size_t{workers});
    std::vector<std::thread> pool;
    try {
        for (Job &job : jobs)
            admit(job);
        for (unsigned worker = 0; worker < workers; worker++)
            pool.emplace_back(&Server::work, this, worker);
        if (models_.size() > unloaded_model)
            unload_halfway();
    } catch (const std::exception &failure) {
        die(failure);
    }

    uint64_t left = device_.weight_bytes[unloaded_model];
    for (std::thread &worker : pool)
        worker.join();

    served_.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    served_.bytes_left_by_unloaded = left + device_.weight_bytes[unloaded_model];
    served_.completed = latencies_ms_.size();
    std::sort(latencies_ms_.begin(), latencies_ms_.end());
    served_.p99_ms = latencies_ms_.at((latencies_ms_.size() * 99 + 99) / 100 - 1);
    return served_;
}

void Server::unload_halfway()
{
    {
        std::unique_lock lock(mutex_);
        has_progressed_.wait(lock, [&] { return admitted_ >= requests_.size() / 2; });
    }
    kernels_.unload(*this, unloaded_model);
    weights_.forget(unloaded_model);
    for (Layer &each : models_[unloaded_model].layers)
        each.weights = std::vector<float>();
}

std::unique_ptr<Kernel> Server::build(const Shape &shape, Workspace &workspace)
{
    dnnl::primitive_desc planned = plan(device_, layer(shape), shape);
    return std::make_unique<Kernel>(device_, planned,
                                    weights_.get(shape, layer(shape), planned.weights_desc(0), workspace));
}

void Server::resume(Job &job)
{
    std::lock_guard lock(mutex_);
    ready_.push_front(&job);
    has_work_.notify_one();
}

void Server::drain(int model)
{
    std::unique_lock lock(mutex_);
    has_progressed_.wait(lock, [&] { return in_flight_[model] == 0; });
}

Shape Server::shape(const Job &job) const
{
    return shape_of(models_[static_cast<size_t>(job.request.model)], job.request, job.layer);
}

const Layer &Server::layer(const Shape &shape) const
{
    return models_[static_cast<size_t>(shape.model)].layers[static_cast<size_t>(shape.layer)];
}

void Server::work(unsigned worker)
{
    try {
        Workspace workspace = make_workspace(device_, worker);
        while (Job *job = take())
            advance(*job, workspace);
    } catch (const std::exception &failure) {
        die(failure);
    }
}

Job *Server::take()
{
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return !ready_.empty() || finished_ == requests_.size(); });
    if (ready_.empty())
        return nullptr;
    Job *job = ready_.front();
    ready_.pop_front();
    return job;
}

void Server::advance(Job &job, Workspace &workspace)
{
    const Model &model = models_[static_cast<size_t>(job.request.model)];
    if (job.activations.empty())
        copy_input(model, job.request, job.activations);
    Step step = Step::ran;
    while (job.layer < static_cast<int>(model.layers.size())) {
        step = kernels_.run(*this, job, workspace);
        if (step != Step::ran)
            break;
        job.layer++;
    }
    if (step == Step::no_room) { // the jobs ahead of it will let go of their kernels
        std::lock_guard lock(mutex_);
        ready_.push_back(&job);
    } else if (step != Step::parked) {
        finish(job, step);
    }
}

void Server::finish(Job &job, Step last)
{
    int model = job.request.model;
    double latency_ms = std::chrono::duration<double, std::milli>(Clock::now() - job.admitted).count();
    bool wrong =
        last == Step::ran && !is_expected(models_[static_cast<size_t>(model)], job.request, job.activations);

    std::lock_guard lock(mutex_);
    if (last == Step::ran)
        latencies_ms_.push_back(latency_ms);
    served_.refused += last == Step::refused;
    served_.wrong += wrong || (last == Step::refused && model != unloaded_model);
    in_flight_[model]--;
    admit(job);
    if (admitted_ == requests_.size() / 2 || (admitted_ > requests_.size() / 2 && model == unloaded_model))
        has_progressed_.notify_all();
    if (++finished_ == requests_.size())
        has_work_.notify_all();
}

// With the mutex held, once there are workers.
void Server::admit(Job &job)
{
    if (admitted_ == requests_.size())
        return;
    job.request = requests_[admitted_++];
    job.layer = 0;
    job.activations.clear();
    job.admitted = Clock::now();
    in_flight_[job.request.model]++;
    ready_.push_back(&job);
}
