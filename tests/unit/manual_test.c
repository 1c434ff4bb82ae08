/* The manual keeps up with the table of settings. */
#include <fcntl.h>

#include "fixture.h"

Test(manual, every_flag_is_in_the_man_page)
{
        scoped_buffer page = { 0 };

        cr_assert_eq(buffer_read_file(&page, AT_FDCWD, SOURCE_DIR "/docs/cordon.1", 1 << 20), 0);
        array_each(setting, settings) {
                scoped_buffer flag = { 0 };

                buffer_printf(&flag, "\\-\\-");
                for (const char *letter = setting->name; *letter; letter++)
                        buffer_printf(&flag, *letter == '-' ? "\\%c" : "%c", *letter);
                cr_expect(setting->traits & MANAGED_ONLY ||
                                  strstr(buffer_string(&page), buffer_string(&flag)),
                          "%s", setting->name);
        }
}
