#include "key/request.h"

static const char *move_executor_attr(const canon_key *key, struct settled_options *out)
{
    const canon_attr *found = NULL;
    for (size_t i = 0; i < key->attr_count; i++) {
        if (LIKELY(!is_executor_name(key->attrs[i].name)))
            continue;
        if (found)
            return "attr _executor is given twice";
        found = &key->attrs[i];
    }
    if (!found || found->value.kind != CANON_KIND_STRING)
        return NULL;
    if (!bytes_valid(found->value.string))
        return "attr _executor has a size but no data";
    out->moved = found;
    if (out->options.executor_type.size == 0)
        out->options.executor_type = found->value.string;
    return NULL;
}

const char *request_settle_options(const canon_key *key, struct settled_options *out)
{
    static const canon_key_options no_options;
    canon_key_options *options = &out->options;
    out->moved = NULL;
    out->any = false;
    if (!key->options)
        *options = no_options;
    else if (key->options->size == sizeof *options)
        *options = *key->options;
    else
        return "the size of the options is not sizeof(canon_key_options)";
    if ((options->input_device_count && !options->input_devices) ||
        (options->output_device_count && !options->output_devices) ||
        (options->input_shape_count && !options->input_shapes) ||
        (options->input_resource_count && !options->input_resources))
        return "an option has a count but no array";

    const char *fault = move_executor_attr(key, out);
    out->any = options->input_device_count | options->output_device_count | options->input_shape_count |
               options->input_resource_count | options->library | options->state_handle.size |
               options->executor_type.size | options->config.size;
    return fault;
}
