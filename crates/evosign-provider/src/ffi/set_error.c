/* OpenSSL takes an error's text only with a va_list, which stable Rust cannot make. */

#include <stdarg.h>
#include <stdint.h>

typedef void vset_error_fn(const void *handle, uint32_t reason, const char *format, va_list values);

void evosign_set_error(vset_error_fn *vset_error, const void *handle, uint32_t reason,
                       const char *format, ...) {
    va_list values;
    va_start(values, format);
    vset_error(handle, reason, format, values);
    va_end(values);
}
