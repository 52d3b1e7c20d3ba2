#include "protobuf.h"

#include <cstdio>
#include <cstring>
#include <memory>
#include <new>
#include <string>

#include <google/protobuf/arena.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>
#include <google/protobuf/text_format.h>

namespace
{

namespace proto = google::protobuf;

// A pool of our own, since the host's may have TensorFlow's names, or ours for other things.
const proto::DescriptorPool *make_pool(canon_bytes schema)
{
    proto::FileDescriptorSet files;
    auto pool = std::make_unique<proto::DescriptorPool>();
    if (!files.ParseFromArray(schema.data, static_cast<int>(schema.size)))
        throw std::bad_alloc(); // protoc wrote it, so nothing else can be wrong
    for (proto::FileDescriptorProto &file : *files.mutable_file()) {
        // Text may spell out what an Any holds only if its URL is a string, which protobuf-c cannot have.
        if (file.package() == "google.protobuf")
            file.mutable_message_type(0)->mutable_field(0)->set_type(
                proto::FieldDescriptorProto::TYPE_STRING);
        pool->BuildFile(file);
    }
    return pool.release();
}

// The one kind of message that TensorFlow itself stores in an Any.
struct asset_finder : proto::TextFormat::Finder {
    const proto::Descriptor *FindAnyType(const proto::Message &any, const std::string & /*prefix*/,
                                         const std::string &name) const override
    {
        const proto::DescriptorPool *pool = any.GetDescriptor()->file()->pool();
        return name == "tensorflow.AssetFileDef" ? pool->FindMessageTypeByName("tf.MetaGraph.AssetFile")
                                                 : nullptr;
    }
};

class first_fault : public proto::io::ErrorCollector
{
  public:
    explicit first_fault(protobuf_request &request) : request_(request)
    {
    }

#if GOOGLE_PROTOBUF_VERSION < 4022000
    void AddError(int line, int column, const std::string &words) override
#else
    void RecordError(int line, int column, absl::string_view words) override
#endif
    {
        if (*request_.fault)
            return;
        request_.line = line;
        request_.column = column;
        words.copy(request_.fault, sizeof request_.fault - 1);
    }

  private:
    protobuf_request &request_;
};

canon_status reserve_output(protobuf_request &request, size_t size, void **out_room)
{
    if (size > CANON_TF_MAX_BYTES) {
        std::snprintf(request.fault, sizeof request.fault, "the result is larger than protobuf's limit");
        return CANON_LIMIT;
    }
    *out_room = request.allocate(request.user, size);
    request.output = {static_cast<const char *>(*out_room), size};
    return *out_room ? CANON_OK : CANON_NO_MEMORY;
}

canon_status from_text(protobuf_request &request, proto::io::ArrayInputStream &input, proto::Message &message)
{
    const asset_finder finder;
    first_fault fault(request);
    proto::TextFormat::Parser parser;
    parser.SetFinder(&finder);
    parser.RecordErrorsTo(&fault);
    parser.SetRecursionLimit(CANON_TF_MAX_DEPTH);
    if (!parser.Parse(&input, &message))
        return std::strstr(request.fault, "Message is too deep") == request.fault ? CANON_LIMIT
                                                                                  : CANON_MALFORMED;
    void *room = nullptr;
    const canon_status status = reserve_output(request, message.ByteSizeLong(), &room);
    if (status == CANON_OK)
        message.SerializeWithCachedSizesToArray(static_cast<uint8_t *>(room));
    return status;
}

canon_status to_text(protobuf_request &request, proto::io::ArrayInputStream &input, proto::Message &message)
{
    proto::io::CodedInputStream coded(&input);
    coded.SetRecursionLimit(CANON_TF_MAX_DEPTH);
    std::string text;
    if (!message.ParseFromCodedStream(&coded) || !proto::TextFormat::PrintToString(message, &text)) {
        std::snprintf(request.fault, sizeof request.fault, "protobuf cannot read the model");
        return CANON_MALFORMED;
    }
    void *room = nullptr;
    const canon_status status = reserve_output(request, text.size(), &room);
    if (status == CANON_OK)
        text.copy(static_cast<char *>(room), text.size());
    return status;
}

} // namespace

canon_status protobuf_convert(protobuf_request *request)
{
    try {
        // Never destroyed: another thread may be reading a model while the process exits.
        static const proto::DescriptorPool *const pool = make_pool(request->schema);
        proto::DynamicMessageFactory factory;
        proto::Arena arena;
        proto::Message *message =
            factory.GetPrototype(pool->FindMessageTypeByName(request->type))->New(&arena);
        proto::io::ArrayInputStream input(request->input.data, static_cast<int>(request->input.size));
        return (request->to_text ? to_text : from_text)(*request, input, *message);
    } catch (const std::bad_alloc &) {
        return CANON_NO_MEMORY;
    }
}
