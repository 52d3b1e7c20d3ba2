/* Reaching libprotobuf without meeting the host's. */
#ifndef CANON_TF_MODULE_H
#define CANON_TF_MODULE_H

#include "job.h"
#include "protobuf.h"

/* protobuf_convert(), from wherever it is. Fails the job with CANON_UNSUPPORTED if it cannot be loaded. */
canon_status module_convert(struct job *job, struct protobuf_request *request);

#endif
