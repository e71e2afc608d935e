// Asks libclassad one request at a time, configured as HTCondor's daemons configure it.
#include "shim.h"

#include <csetjmp>
#include <stdexcept>

#include "classad/jsonSink.h"
#include "classad/jsonSource.h"
#include "encode.h"
#include "tree.h"

// From libcondor_utils, which installs no headers. Weak, since a user's build may lack it.
__attribute__((weak)) void ClassAdReconfig();

namespace {

using namespace classad;
using Ad = std::unique_ptr<ClassAd>;

volatile uint32_t *phase;
sigjmp_buf way_out;

std::string text_of(shim_text text) {
    return {reinterpret_cast<const char *>(text.bytes), text.length};
}

void apply_settings(const shim_request &request) {
    static std::string zone;
    static int strict = -1;
    frozen_now = request.now;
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

Ad parse_long(shim_text text) {
    Ad ad = std::make_unique<ClassAd>();
    std::string_view rest(reinterpret_cast<const char *>(text.bytes), text.length);
    std::string line;
    while (!rest.empty()) {
        size_t end = std::min(rest.find('\n'), rest.size());
        line = rest.substr(0, end);
        rest.remove_prefix(std::min(end + 1, rest.size()));
        if (line.ends_with('\r')) line.pop_back();
        size_t start = line.find_first_not_of(" \t\v\f\r");
        if (start == std::string::npos || line[start] == '#') continue;
        if (!ad->Insert(line)) return nullptr;
    }
    return ad;
}

Ad parse(const shim_ad &ad) {
    *phase = SHIM_PARSING;
    poison::fill_stack();
    switch (ad.form) {
        case SHIM_LONG: return parse_long(ad.text);
        case SHIM_JSON: return Ad(ClassAdJsonParser().ParseClassAd(text_of(ad.text), true));
        case SHIM_XML: return Ad(ClassAdXMLParser().ParseClassAd(text_of(ad.text)));
        default: return Ad(ClassAdParser().ParseClassAd(text_of(ad.text), true));
    }
}

// Throws if the copy of an expression differs from its original. Like printing, copying must not
// change an expression.
void check_copy(const ClassAd &ad) {
    for (const auto &[name, tree] : ad) {
        std::unique_ptr<ExprTree> copy(tree->Copy());
        if (copy && *tree == *copy) continue;
        // To libclassad, a real that is not finite equals nothing.
        std::string text;
        ClassAdUnParser().Unparse(text, tree);
        if (!copy || (text.find("INF\")") == text.npos && text.find("NaN\")") == text.npos)) {
            throw std::logic_error("a copy differs from its original");
        }
    }
}

std::string printed(const ClassAd &ad, uint32_t operation) {
    *phase = SHIM_PRINTING;
    std::string text;
    ClassAdUnParser printer;
    if (operation == SHIM_PRINT_JSON) {
        ClassAdJsonUnParser().Unparse(text, &ad);
    } else if (operation == SHIM_PRINT_XML) {
        ClassAdXMLUnParser().Unparse(text, &ad);
    } else if (operation == SHIM_PRINT_NEW) {
        printer.Unparse(text, &ad);
    } else {
        printer.SetOldClassAd(true, true);
        for (const auto &[name, tree] : ad) {
            text += name + " = ";
            printer.Unparse(text, tree);
            text += '\n';
        }
    }
    return text;
}

// Lends two ads to a MatchClassAd, which would otherwise delete them.
struct Pairing {
    MatchClassAd &match;
    Pairing(MatchClassAd &match, ClassAd *left, ClassAd *right) : match(match) {
        match.ReplaceLeftAd(left);
        match.ReplaceRightAd(right);
    }
    ~Pairing() {
        match.RemoveLeftAd();
        match.RemoveRightAd();
    }
};

void encode_match(Encoder &out, ClassAd &left, ClassAd &right) {
    *phase = SHIM_MATCHING;
    MatchClassAd match;
    Pairing pairing(match, &left, &right);
    out.header('C', 5);
    out.name("left");
    out.whole_ad(left, SHIM_MATCHING);
    *phase = SHIM_MATCHING;
    out.name("leftMatchesRight");
    out.boolean(match.leftMatchesRight());
    out.name("right");
    out.whole_ad(right, SHIM_MATCHING);
    *phase = SHIM_MATCHING;
    out.name("rightMatchesLeft");
    out.boolean(match.rightMatchesLeft());
    out.name("symmetricMatch");
    out.boolean(match.symmetricMatch());
}

// The partners are kept from one request to the next, which usually has the same ones.
const std::vector<Ad> &parsed_partners(const shim_request &request) {
    static std::string key;
    static std::vector<Ad> partners;
    std::string texts = text_of(request.partner.text);
    std::string wanted = std::to_string(request.partner.form) + (request.strict ? "s" : "c") +
                         text_of(request.zone) + '\0' + texts;
    if (wanted != key) {
        key.clear();
        partners.clear();
        for (size_t start = 0, end; (end = texts.find('\0', start)) != texts.npos;
             start = end + 1) {
            shim_text text{request.partner.text.bytes + start, end - start};
            partners.push_back(parse({request.partner.form, text}));
        }
        key = std::move(wanted);
    }
    return partners;
}

// For each partner: whether each side accepts the other, then each side's rank.
void encode_verdicts(Encoder &out, ClassAd &left, const std::vector<Ad> &partners) {
    MatchClassAd match;
    out.header('L', partners.size());
    for (const Ad &right : partners) {
        if (!right) {
            out.error();
            continue;
        }
        *phase = SHIM_MATCHING;
        Pairing pairing(match, &left, right.get());
        out.header('L', 4);
        out.boolean(match.rightMatchesLeft());
        out.boolean(match.leftMatchesRight());
        out.attribute(left, "Rank", SHIM_MATCHING);
        out.attribute(*right, "Rank", SHIM_MATCHING);
    }
}

void encode_flattened(Encoder &out, const ClassAd &ad, const ExprTree *tree) {
    *phase = SHIM_FLATTENING;
    Value value;
    ExprTree *residual = nullptr;
    if (!ad.Flatten(tree, value, residual)) return out.error();
    std::unique_ptr<ExprTree> owner(residual);
    std::string text;
    if (residual) {
        ClassAdUnParser().Unparse(text, residual);
    } else {
        ClassAdUnParser().Unparse(text, value);
    }
    out.string(text);
}

void encode_names(Encoder &out, bool found, const References &names) {
    if (!found) return out.error();
    out.header('L', names.size());
    for (const std::string &name : names) out.string(name);
}

void encode_references(Encoder &out, const ClassAd &ad, const ExprTree *tree) {
    *phase = SHIM_REFERENCING;
    References external, full, internal;
    out.header('C', 3);
    out.name("external");
    encode_names(out, ad.GetExternalReferences(tree, external, false), external);
    out.name("full");
    encode_names(out, ad.GetExternalReferences(tree, full, true), full);
    out.name("internal");
    encode_names(out, ad.GetInternalReferences(tree, internal, false), internal);
}

void encode_each(Encoder &out, const ClassAd &ad,
                 void (*encode)(Encoder &, const ClassAd &, const ExprTree *)) {
    out.header('C', ad.size());
    for (const auto &[name, tree] : sorted_attributes(ad)) {
        out.name(name);
        forget_local_times();
        poison::fill_stack();
        encode(out, ad, tree);
    }
}

shim_status answer_into(std::string &answer, const shim_request &request) {
    Encoder out(answer, *phase);
    Ad ad = parse(request.ad);
    Ad partner = request.operation == SHIM_MATCH ? parse(request.partner) : nullptr;
    if (!ad || (request.operation == SHIM_MATCH && !partner)) return SHIM_REJECTED;
    switch (request.operation) {
        case SHIM_EVALUATE: out.whole_ad(*ad, SHIM_EVALUATING); break;
        case SHIM_MATCH: encode_match(out, *ad, *partner); break;
        case SHIM_MATCH_MANY: encode_verdicts(out, *ad, parsed_partners(request)); break;
        case SHIM_FLATTEN: encode_each(out, *ad, encode_flattened); break;
        case SHIM_REFERENCES: encode_each(out, *ad, encode_references); break;
        case SHIM_TREE: encode_tree(out, ad.get()); break;
        case SHIM_PARSE: out.boolean(true); break;
        default: out.string(printed(*ad, request.operation)); check_copy(*ad);
    }
    *phase = SHIM_TEARDOWN;
    return SHIM_VALUE;
}

}  // namespace

const char *shim_start(volatile uint32_t *published_phase) {
    static std::string version;
    phase = published_phase;
    if (ClassAdReconfig) ClassAdReconfig();
    // The cache changes answers.
    ClassAdSetExpressionCaching(false);
    ClassAdLibraryVersion(version);
    if (!ClassAdReconfig) version += "-bare";
    return version.c_str();
}

uint32_t shim_ask(const shim_request *request, shim_text *answer) {
    static std::string encoded;
    shim_status status;
    encoded.clear();
    apply_settings(*request);
    if (request->memory != SHIM_UNTRUSTED) {
        poison::memory = request->memory;
    } else if (sigsetjmp(way_out, 0)) {
        *answer = {reinterpret_cast<const uint8_t *>(encoded.data()), 0};
        return SHIM_ABANDONED;
    }
    try {
        status = answer_into(encoded, *request);
    } catch (const TooLarge &) {
        status = SHIM_TOO_LARGE;
    } catch (const std::bad_alloc &) {
        status = SHIM_TOO_LARGE;
    } catch (const std::exception &error) {
        status = SHIM_THREW;
        encoded = error.what();
    }
    poison::finish();
    if (status == SHIM_REJECTED || status == SHIM_TOO_LARGE) encoded.clear();
    *answer = {reinterpret_cast<const uint8_t *>(encoded.data()), encoded.size()};
    return status;
}

void shim_abandon() { siglongjmp(way_out, 1); }

bool shim_was_freed(const void *address) { return poison::fenced(address); }

shim_parsed *shim_parse(const shim_ad *ad) {
    return reinterpret_cast<shim_parsed *>(parse(*ad).release());
}

size_t shim_count_matches(shim_parsed *job, shim_parsed *const *slots, size_t count) {
    MatchClassAd match;
    size_t matches = 0;
    match.ReplaceLeftAd(reinterpret_cast<ClassAd *>(job));
    for (size_t index = 0; index < count; index++) {
        match.ReplaceRightAd(reinterpret_cast<ClassAd *>(slots[index]));
        matches += match.symmetricMatch();
        match.RemoveRightAd();
    }
    match.RemoveLeftAd();
    return matches;
}

void shim_free(shim_parsed *ad) { delete reinterpret_cast<ClassAd *>(ad); }
