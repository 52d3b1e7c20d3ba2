/* A plugin with the static library inside. Any one call brings all of it in. */
#include <canon/base.h>

const char *plugin_version(void);

const char *plugin_version(void)
{
    return canon_version();
}
