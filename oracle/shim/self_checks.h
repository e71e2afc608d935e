// Records the self-checks that fail. A self-check holds two calls of the library to each other.
//
// A failure does not end the request, so its answer can still be compared. Nothing here allocates,
// which would look like a leak and would change what the library finds in its memory.
#pragma once

#include <string_view>

namespace self_checks {

// The messages of this request's failures, each once and on a line of its own. All that the shim
// has would fill a quarter of it.
static char failed[4096];
static size_t length;

__attribute__((noinline, cold)) static void record(std::string_view message) {
    for (std::string_view rest(failed, length); !rest.empty();) {
        size_t end = rest.find('\n');
        if (rest.substr(0, end) == message) return;
        rest.remove_prefix(end + 1);
    }
    if (length + message.size() >= sizeof failed) return;
    length += message.copy(failed + length, message.size());
    failed[length++] = '\n';
}

}  // namespace self_checks

// `failure` is the check's name in findings. The caller goes on either way, so what follows must
// not rely on the condition unless it looks at the result.
static bool expect(bool holds, const char *failure) {
    if (!holds) self_checks::record(failure);
    return holds;
}
