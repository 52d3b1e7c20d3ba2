#include <stdio.h>

#include <canon/tf.h>

int main(int argc, char **argv)
{
    canon_context *context = NULL;
    canon_tf_model *model = NULL;
    const canon_tf_node *nodes = NULL;
    size_t count = 0;
    if (argc != 2 || canon_context_create(NULL, &context) ||
        canon_tf_model_read(context, argv[1], &model, NULL) ||
        canon_tf_model_nodes(model, NULL, &nodes, &count, NULL))
        return 1;
    printf("%zu nodes\n", count);
    canon_tf_model_destroy(model);
    if (canon_tf_model_parse(context, canon_text("node { name: 'a' op: 'b' }"), &model, NULL))
        return 1;
    canon_tf_model_destroy(model);
    return canon_context_destroy(context) ||
           canon_tf_fingerprint64("abc", 3) != UINT64_C(2640714258260161385);
}
