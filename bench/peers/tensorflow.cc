// A hit in TensorFlow's own cache: FunctionLibraryRuntime::Instantiate, with the request that canon is given.
#include <cstdlib>
#include <memory>
#include <string>

#include "tensorflow/core/common_runtime/device_mgr.h"
#include "tensorflow/core/common_runtime/process_function_library_runtime.h"
#include "tensorflow/core/framework/device_factory.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/public/session_options.h"
#include "tensorflow/core/public/version.h"

#include "subject.h"

namespace tf = tensorflow;

namespace
{

tf::FunctionLibraryRuntime *runtime;
tf::FunctionLibraryRuntime::InstantiateOptions options;
tf::FunctionLibraryRuntime::Handle expected;
tf::NodeDef request;

tf::AttrValue convert(const canon_value &value)
{
    tf::AttrValue converted;
    if (value.kind == CANON_KIND_DTYPE)
        converted.set_type(static_cast<tf::DataType>(value.dtype));
    if (value.kind == CANON_KIND_BOOL)
        converted.set_b(value.b);
    if (value.kind == CANON_KIND_INT)
        converted.set_i(value.i);
    if (value.kind == CANON_KIND_FLOAT)
        converted.set_f(value.f);
    if (value.kind == CANON_KIND_STRING)
        converted.set_s(value.string.data, value.string.size);
    for (int64_t i = 0; value.kind == CANON_KIND_SHAPE && i < value.shape.rank; i++)
        converted.mutable_shape()->add_dim()->set_size(value.shape.dims[i]);
    for (size_t i = 0; value.kind == CANON_KIND_LIST && i < value.list.count; i++) {
        const canon_value &item = value.list.items[i];
        if (item.kind == CANON_KIND_INT)
            converted.mutable_list()->add_i(item.i);
        else
            converted.mutable_list()->add_type(static_cast<tf::DataType>(item.dtype));
    }
    return converted;
}

void open(const task *task)
{
    const node &node = task->nodes[0];
    request.set_op(node.op.data, node.op.size);
    for (const canon_attr *attr = node.attrs; attr < node.attrs + node.attr_count; attr++)
        (*request.mutable_attr())[std::string(attr->name.data, attr->name.size)] = convert(attr->value);
    options.target = canon_device_name(node.placed).data;

    tf::FunctionDefLibrary library;
    *library.add_function() =
        tf::FunctionDefHelper::Create(request.op(), {"x: T"}, {"y: T"}, {"T: type"}, {}, {{"y", "x"}});
    auto *definitions = new tf::FunctionLibraryDefinition(tf::OpRegistry::Global(), library);
    auto *devices = new tf::StaticDeviceMgr(tf::DeviceFactory::NewDevice(
        "CPU", tf::SessionOptions(), options.target.substr(0, options.target.rfind('/'))));
    auto *process = new tf::ProcessFunctionLibraryRuntime(
        devices, tf::Env::Default(), nullptr, TF_GRAPH_DEF_VERSION, definitions, tf::OptimizerOptions());
    runtime = process->GetFLR(options.target);
    if (!runtime || !runtime->Instantiate(request.op(), tf::AttrSlice(request), options, &expected).ok())
        std::abort();
}

void run(const task * /*unused*/, lane *lane, size_t count)
{
    lane->builds = lane->index == 0; // the one in open(): any other would give another handle
    for (; count; count--) {
        tf::FunctionLibraryRuntime::Handle handle = 0;
        lane->wrong += !runtime->Instantiate(request.op(), tf::AttrSlice(request), options, &handle).ok() ||
                       handle != expected;
    }
}

} // namespace

extern "C" const subject peer_subject = {0, open, run, nullptr, nullptr, nullptr, nullptr};
