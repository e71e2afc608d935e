// The C library's time as libclassad sees it. RTLD_DEEPBIND binds it, and it alone, to these.
#pragma once

#include <dlfcn.h>

#include <cstring>
#include <ctime>

#include "poison.h"

static time_t frozen_now;
static bool zone_has_history;

extern "C" time_t time(time_t *out) noexcept {
    if (out) *out = frozen_now;
    return frozen_now;
}

// libclassad uses the result of a conversion that failed. That holds what earlier calls left on
// the stack, which filling the stack once does not reach. Each conversion has a pattern of its
// own, since the zone's offset is the difference of the two.
static tm *convert_time(void *function, int pattern, const time_t *seconds, tm *out) {
    if (poison::memory == SHIM_POISONED) memset(out, pattern, sizeof *out);
    if (poison::memory == SHIM_ZEROED) *out = {};
    return reinterpret_cast<tm *(*)(const time_t *, tm *)>(function)(seconds, out);
}

extern "C" tm *localtime_r(const time_t *seconds, tm *out) noexcept {
    static void *const function = dlsym(RTLD_NEXT, "localtime_r");
    return convert_time(function, poison::PATTERN, seconds, out);
}

extern "C" tm *gmtime_r(const time_t *seconds, tm *out) noexcept {
    static void *const function = dlsym(RTLD_NEXT, "gmtime_r");
    return convert_time(function, poison::PATTERN >> 1, seconds, out);
}

// Likewise it uses the buffer when the text did not fit, which C leaves indeterminate.
extern "C" size_t strftime(char *out, size_t size, const char *format, const tm *time) noexcept {
    static const auto function = reinterpret_cast<decltype(&strftime)>(dlsym(RTLD_NEXT, "strftime"));
    if (poison::memory == SHIM_STOCK || size == 0) return function(out, size, format, time);
    // Zero is also the length of an empty text, which overwrites this.
    out[0] = '?';
    size_t length = function(out, size, format, time);
    if (length == 0 && out[0] != '\0') {
        poison::fill(out, size - 1);
        out[size - 1] = '\0';
    }
    return length;
}

// glibc's `%Z` gives the zone's name as of the last local time that anyone asked for.
static void forget_local_times() {
    tm ignored;
    if (zone_has_history) localtime_r(&frozen_now, &ignored);
}
