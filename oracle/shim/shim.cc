// Asks libclassad one request at a time.
#include "shim.h"

#include "attributes.h"
#include "built_in.h"
#include "edit.h"
#include "match.h"
#include "print.h"
#include "tree.h"

// From libcondor_utils, which installs no headers. Weak, since a user's build may lack it.
__attribute__((weak)) void ClassAdReconfig();
// Until a daemon has set up its log and this, each message is kept for later, like a leak.
extern __attribute__((weak)) int _condor_dprintf_works;

// From AddressSanitizer's runtime, where that is loaded.
extern "C" {
__attribute__((weak)) int __asan_report_present();
__attribute__((weak)) void *__asan_get_report_address();
__attribute__((weak)) size_t __asan_get_alloc_stack(void *, void **, size_t, int *);
__attribute__((weak)) size_t __asan_get_free_stack(void *, void **, size_t, int *);
}

namespace {

shim_trail leak;

// The table is private, which the shim is compiled to ignore. A library without it lists nothing.
template <typename Call>
void list_functions(std::string &out) {
    if constexpr (requires { Call::getFunctionTable(); }) {
        // The first call that is made fills the table. It is not parsed, since a parser that
        // crashes should be a finding and not the end of the run.
        std::vector<ExprTree *> no_arguments;
        Tree call(Call::MakeFunctionCall("f", no_arguments));
        for (const auto &[name, function] : Call::getFunctionTable()) out += ' ' + name;
    }
}

void apply_settings(const shim_request &request) {
    static std::string zone;
    static int strict = -1;
    frozen_now = request.now;
    ClassAdSetExpressionCaching(request.cache);
    if (std::string wanted = text_of(request.zone); wanted != zone) {
        zone = wanted;
        setenv("TZ", zone.c_str(), 1);
        tzset();
        zone_has_history = zone != "UTC";
    }
    if (strict != request.strict) {
        strict = request.strict;
        SetOldClassAdSemantics(!strict);
    }
}

shim_status answer_of_two(Encoder &out, const shim_request &request, ClassAd &ad) {
    ClassAd later;
    Ad partner = parse_among_others(request.partner, later);
    if (!partner) return SHIM_REJECTED;
    if (request.operation == SHIM_MATCH) {
        encode_match(out, ad, *partner);
    } else if (request.operation == SHIM_NEGOTIATE) {
        encode_negotiation(out, ad, *partner);
    } else {
        check_whole_ad(request.ad, ad);
        auto [first, second] = read_stream(request.ad, request.partner);
        if (!first || !second) return SHIM_REJECTED;
        out.header('C', 2);
        out.name("left");
        out.whole_ad(*first, SHIM_EVALUATING);
        out.name("right");
        out.whole_ad(*second, SHIM_EVALUATING);
    }
    *phase = SHIM_TEARDOWN;
    return SHIM_VALUE;
}

shim_status answer_into(std::string &answer, const shim_request &request) {
    Encoder out(answer, *phase);
    if (request.operation == SHIM_EDIT) {
        std::vector<Step> steps;
        if (!parse_steps(request.ad.text, steps)) return SHIM_REJECTED;
        encode_script(out, steps);
        return SHIM_VALUE;
    }
    if (request.operation == SHIM_BUILT_IN) {
        encode_built_in(out, text_of(request.ad.text));
        return SHIM_VALUE;
    }
    *phase = SHIM_PARSING;
    ClassAd later;
    Ad ad = request.operation == SHIM_ASSIGN ? parse_lines(request.ad.text, assign_line)
                                             : parse_among_others(request.ad, later);
    if (!ad) return SHIM_REJECTED;
    switch (static_cast<shim_operation>(request.operation)) {
        case SHIM_BUILT_IN:
        case SHIM_EDIT: break;  // These have no ad, and are answered above.
        case SHIM_COPY: ad.reset(static_cast<ClassAd *>(ad->Copy())); [[fallthrough]];
        case SHIM_ASSIGN:
        case SHIM_EVALUATE: out.whole_ad(*ad, SHIM_EVALUATING); break;
        case SHIM_MATCH:
        case SHIM_NEGOTIATE:
        case SHIM_STREAM: return answer_of_two(out, request, *ad);
        case SHIM_MATCH_MANY:
        case SHIM_NEGOTIATE_MANY:
            encode_verdicts(out, *ad, request);
            if (withheld::read.empty()) break;
            answer.clear();
            out.string(withheld::take_read());
            break;
        case SHIM_FLATTEN: encode_each(out, *ad, encode_flattened<&ClassAd::Flatten>); break;
        case SHIM_INLINE:
            encode_each(out, *ad, encode_flattened<&ClassAd::FlattenAndInline>);
            break;
        case SHIM_FLATTENED_VALUE: encode_each(out, *ad, encode_flattened_value); break;
        case SHIM_SIGNIFICANT: encode_each(out, *ad, encode_with_significant); break;
        case SHIM_ACCESSORS: encode_each(out, *ad, encode_accessors); break;
        case SHIM_REFERENCES: encode_each(out, *ad, encode_references); break;
        case SHIM_TREE: encode_tree(out, ad.get()); break;
        case SHIM_PRINT_NEW:
        case SHIM_PRINT_LONG:
        case SHIM_PRINT_JSON:
        case SHIM_PRINT_XML:
            out.string(printed(*ad, request.operation));
            check_copy(*ad);
            check_envelopes(*ad);
            check_options(*ad, request.operation);
    }
    *phase = SHIM_TEARDOWN;
    return SHIM_VALUE;
}

shim_status answer_or_exception(std::string &answer, const shim_request &request) {
    answer.clear();
    try {
        return answer_into(answer, request);
    } catch (const TooLarge &) {
        return SHIM_TOO_LARGE;
    } catch (const std::bad_alloc &) {
        return SHIM_TOO_LARGE;
    } catch (const std::exception &error) {
        answer = error.what();
        return SHIM_THREW;
    }
}

}  // namespace

const char *shim_start(volatile uint32_t *published_phase) {
    static std::string version;
    phase = published_phase;
    if (ClassAdReconfig) ClassAdReconfig();
    // That turns the cache on, which is for each request to decide.
    ClassAdSetExpressionCaching(false);
    if (&_condor_dprintf_works) _condor_dprintf_works = 1;
    ClassAdLibraryVersion(version);
    if (!ClassAdReconfig) version += "-bare";
    list_functions<FunctionCall>(version);
    leaks::start();
    return version.c_str();
}

uint32_t shim_ask(const shim_request *request, shim_text *answer) {
    static std::string encoded;
    shim_status status;
    auto run = [&] { status = answer_or_exception(encoded, *request); };
    apply_settings(*request);
    leaks::balance = 0;
    self_checks::length = 0;
    if (request->memory == SHIM_TRACKED) {
        // What an exception leaves behind may be our own.
        bool leaks = leaks::find(run, leak);
        if (leaks && (status == SHIM_VALUE || status == SHIM_REJECTED)) status = SHIM_LEAKED;
    } else {
        poison::start(request->memory);
        run();
    }
    poison::finish();
    if (status != SHIM_VALUE && status != SHIM_THREW) encoded.clear();
    *answer = {reinterpret_cast<const uint8_t *>(encoded.data()), encoded.size()};
    return status;
}

shim_text shim_failed_checks() {
    return {reinterpret_cast<const uint8_t *>(self_checks::failed), self_checks::length};
}

bool shim_kept_memory() { return leaks::balance > 0; }

const shim_trail *shim_leak() { return &leak; }

void shim_history(const void *address, shim_trail *allocated, shim_trail *freed) {
    constexpr size_t MOST = sizeof freed->frames / sizeof *freed->frames;
    if (__asan_report_present && __asan_report_present()) {
        void *block = __asan_get_report_address();
        int thread;
        allocated->count = __asan_get_alloc_stack(block, allocated->frames, MOST, &thread);
        freed->count = __asan_get_free_stack(block, freed->frames, MOST, &thread);
    } else if (poison::is_recording && poison::fenced(address)) {
        *allocated = poison::allocations[poison::page_of(address)];
        *freed = poison::releases[poison::page_of(address)];
    }
}

bool shim_was_freed(const void *address) { return poison::fenced(address); }
