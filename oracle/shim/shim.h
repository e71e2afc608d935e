/* The C face of libclassad: one request in, one canonical answer out. */
#ifndef CLASSAD_SHIM_H
#define CLASSAD_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum shim_operation {
    SHIM_EVALUATE,
    SHIM_MATCH,
    SHIM_PRINT_NEW,
    SHIM_PRINT_LONG,
    SHIM_PRINT_JSON,
    SHIM_PRINT_XML,
    SHIM_FLATTEN,
    SHIM_REFERENCES,
    SHIM_TREE,
    SHIM_MATCH_MANY,
    SHIM_NEGOTIATE,
    SHIM_EDIT,
    SHIM_ACCESSORS,
    SHIM_ASSIGN,
    SHIM_STREAM,
    SHIM_INLINE,
    SHIM_COPY,
    SHIM_FLATTENED_VALUE,
    SHIM_SIGNIFICANT,
    SHIM_NEGOTIATE_MANY,
    SHIM_BUILT_IN
};

enum shim_form { SHIM_NEW, SHIM_LONG, SHIM_JSON, SHIM_XML };

enum shim_phase {
    SHIM_PARSING,
    SHIM_EVALUATING,
    SHIM_FORCING,
    SHIM_NESTING,
    SHIM_PRINTING,
    SHIM_FLATTENING,
    SHIM_REFERENCING,
    SHIM_MATCHING,
    SHIM_TEARDOWN
};

enum shim_status { SHIM_VALUE, SHIM_REJECTED, SHIM_TOO_LARGE, SHIM_THREW, SHIM_LEAKED };

enum shim_memory { SHIM_STOCK, SHIM_POISONED, SHIM_ZEROED, SHIM_TRACKED, SHIM_RECORDED };

struct shim_text {
    const uint8_t *bytes;
    size_t length;
};

struct shim_ad {
    uint32_t form;
    struct shim_text text;
};

struct shim_request {
    uint32_t operation;
    bool strict;
    bool cache;
    uint32_t memory;
    int64_t now;
    struct shim_text zone;
    struct shim_ad ad;
    struct shim_ad partner;
};

/* The stack at which a block was allocated or freed, innermost first. */
struct shim_trail {
    void *frames[24];
    size_t count;
};

/* Call once, first. The shim keeps `phase` up to date. Returns the library's version and the names
   of its functions, with spaces between. */
const char *shim_start(volatile uint32_t *phase);

/* Returns a shim_status. `answer` is valid until the next call. */
uint32_t shim_ask(const struct shim_request *request, struct shim_text *answer);

/* The messages of the self-checks that the latest request failed, each once and ended by a line
   break. They are valid until the next request. */
struct shim_text shim_failed_checks(void);

/* Whether the latest request allocated more blocks than it freed. */
bool shim_kept_memory(void);

/* After SHIM_LEAKED: where the block was allocated. */
const struct shim_trail *shim_leak(void);

/* From a signal handler: where the block was allocated and freed that a SHIM_RECORDED request has
   touched at this address, or that AddressSanitizer is reporting. Either may stay empty. */
void shim_history(const void *address, struct shim_trail *allocated, struct shim_trail *freed);

/* Whether a fault at this address touched memory that a poisoned request had freed. */
bool shim_was_freed(const void *address);

#ifdef __cplusplus
}
#endif

#endif
