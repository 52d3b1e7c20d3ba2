/* Preloaded to prove that scripts/count-shared-writes can fail. Each hit then writes to its entry's shared
 * count, as it would if references were counted and not hazards. */
#include <dlfcn.h>

#include <canon/ref.h>

static void (*release)(canon_ref *ref);

__attribute__((constructor)) static void find_release(void)
{
    *(void **)&release = dlsym(RTLD_NEXT, "canon_ref_release");
}

void canon_ref_release(canon_ref *ref)
{
    if (ref)
        release(canon_ref_duplicate(ref));
    release(ref);
}
