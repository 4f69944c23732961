#include <cuda_runtime_api.h>

#include <memory>
#include <vector>

struct Task {
    virtual ~Task() = default;
    virtual void start() = 0;
    int priority = 0;
};

enum Lane { compute, copy };

std::vector<std::unique_ptr<Task>> make_tasks();

inline cudaEvent_t event(unsigned long handle) { return reinterpret_cast<cudaEvent_t>(handle); }
