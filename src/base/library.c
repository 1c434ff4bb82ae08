#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

int library_load(const char *soname, const char *const *names, void *functions, struct error *error)
{
        void *library = dlopen(soname, RTLD_LAZY);

        for (size_t i = 0; names[i]; i++) {
                void *function = library ? dlsym(library, names[i]) : NULL;

                if (!function)
                        return fail(error, ENOENT, "cannot load %s: %s", soname, dlerror());
                memcpy((char *)functions + i * sizeof(function), &function, sizeof(function));
        }
        return 0;
}
