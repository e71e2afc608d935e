// Replacements for the C library's time functions. RTLD_DEEPBIND makes libclassad, and nothing else
// in the process, call these.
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

// libclassad reads the `tm` of a conversion that failed. glibc has by then written some fields, and
// the rest holds what earlier calls left on the stack, so all of it is poisoned afterwards.
// localtime_r and gmtime_r get different patterns, since libclassad subtracts their results to find
// the zone's offset.
static tm *convert_time(void *function, int pattern, const time_t *seconds, tm *out) {
    if (poison::memory == SHIM_ZEROED) *out = {};
    tm *result = reinterpret_cast<tm *(*)(const time_t *, tm *)>(function)(seconds, out);
    if (!result && poison::memory == SHIM_POISONED) memset(out, pattern, sizeof *out);
    return result;
}

extern "C" tm *localtime_r(const time_t *seconds, tm *out) noexcept {
    static void *const function = dlsym(RTLD_NEXT, "localtime_r");
    return convert_time(function, poison::PATTERN, seconds, out);
}

extern "C" tm *gmtime_r(const time_t *seconds, tm *out) noexcept {
    static void *const function = dlsym(RTLD_NEXT, "gmtime_r");
    return convert_time(function, poison::PATTERN >> 1, seconds, out);
}

// libclassad also reads strftime's buffer when the text did not fit, which C leaves indeterminate.
extern "C" size_t strftime(char *out, size_t size, const char *format, const tm *time) noexcept {
    static const auto function =
        reinterpret_cast<decltype(&strftime)>(dlsym(RTLD_NEXT, "strftime"));
    if (poison::memory == SHIM_STOCK || size == 0) return function(out, size, format, time);
    // strftime returns zero for an empty text too, but then it overwrites this marker.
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

static void before_evaluating() {
    forget_local_times();
    poison::fill_stack();
}
