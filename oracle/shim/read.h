// The ways in which text becomes an ad.
#pragma once

#include <algorithm>
#include <cstdio>

#include "classad/classadCache.h"
#include "classad/jsonSource.h"
#include "clock.h"
#include "encode.h"
#include "self_checks.h"

using namespace classad;
using Ad = std::unique_ptr<ClassAd>;
using Tree = std::unique_ptr<ExprTree>;

static volatile uint32_t *phase;

static std::string text_of(shim_text text) {
    return {reinterpret_cast<const char *>(text.bytes), text.length};
}

template <typename Printable>
static std::string unparsed(const Printable &what) {
    std::string text;
    ClassAdUnParser().Unparse(text, what);
    return text;
}

// For comparing two texts. Where an ad is a hash table, as in 23.0, the order of its attributes
// depends on how it was filled, so only the characters can be compared.
template <typename Table = AttrList>
static std::string comparable(std::string text) {
    if constexpr (requires { typename Table::hasher; }) std::sort(text.begin(), text.end());
    return text;
}

static bool print_alike(const ExprTree *first, const ExprTree *second) {
    return comparable(unparsed(first)) == comparable(unparsed(second));
}

static bool insert_line(ClassAd &ad, const std::string &line) { return ad.Insert(line); }

static bool assign_line(ClassAd &ad, const std::string &line) {
    size_t equals = line.find('='), start = line.find_first_not_of(" \t");
    if (equals == line.npos || start == equals || line.find('\0') != line.npos) return false;
    size_t end = line.find_last_not_of(" \t", equals - 1) + 1;
    return ad.AssignExpr(line.substr(start, end - start), line.c_str() + equals + 1);
}

static Ad parse_lines(shim_text text, bool (*add)(ClassAd &, const std::string &)) {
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
        if (!add(*ad, line)) return nullptr;
    }
    return ad;
}

static Ad parse(const shim_ad &ad) {
    *phase = SHIM_PARSING;
    poison::fill_stack();
    switch (ad.form) {
        case SHIM_LONG: return parse_lines(ad.text, insert_line);
        case SHIM_JSON: return Ad(ClassAdJsonParser().ParseClassAd(text_of(ad.text), true));
        case SHIM_XML: return Ad(ClassAdXMLParser().ParseClassAd(text_of(ad.text)));
        default: return Ad(ClassAdParser().ParseClassAd(text_of(ad.text), true));
    }
}

// The cache puts an envelope round an expression that it shares.
static const ExprTree *unwrapped(const ExprTree *tree) {
    if (tree->GetKind() != ExprTree::EXPR_ENVELOPE) return tree;
    return static_cast<const CachedExprEnvelope *>(tree)->get();
}

// With the cache on, the ad shares its expressions with an ad that has left the queue, and with
// `later`, which is read as lazily as a daemon reads an ad from the network.
static Ad parse_among_others(const shim_ad &text, ClassAd &later) {
    if (!ClassAdGetExpressionCaching() || text.form != SHIM_LONG) return parse(text);
    Ad earlier = parse(text), ad = parse(text);
    if (!ad) return nullptr;
    ClassAdUnParser printer;
    printer.SetOldClassAd(true, true);
    for (const auto &[key, tree] : *ad) {
        std::string name = key, value;
        const ExprTree *first = earlier ? earlier->Lookup(name) : nullptr;
        expect(unwrapped(tree) == tree || (first && unwrapped(first) == unwrapped(tree)),
               "two ads do not share a cached expression");
        printer.Unparse(value, tree);
        later.InsertViaCache(name, value, true);
    }
    return ad;
}

using File = std::unique_ptr<FILE, int (*)(FILE *)>;

static File file_of(const std::string &text) {
    File file(fmemopen(const_cast<char *>(text.data()), text.size(), "r"), fclose);
    if (!file) throw std::bad_alloc();
    return file;
}

using TwoAds = std::pair<Ad, Ad>;

// `read` gives the stream's next ad.
static TwoAds read_two(auto read) {
    Ad first(read());
    return {std::move(first), Ad(read())};
}

// For the overloads that fill an ad. Tools reuse one ad for a whole file.
static TwoAds read_two_into_one(auto read) {
    ClassAd reused;
    return read_two([&] { return read(reused) ? new ClassAd(reused) : nullptr; });
}

// The ads of one text, once for each overload of the parser that reads streams.
template <typename Parser>
static std::vector<TwoAds> read_in_every_way(const std::string &text) {
    File file = file_of(text);
    std::vector<TwoAds> ways;
    Parser parser;
    int offset = 0;
    auto note = [&](TwoAds ads) {
        ways.push_back(std::move(ads));
        offset = 0;
        rewind(file.get());
    };
    note(read_two_into_one([&](ClassAd &ad) { return parser.ParseClassAd(file.get(), ad); }));
    note(read_two([&] { return parser.ParseClassAd(file.get()); }));
    note(read_two_into_one([&](ClassAd &ad) { return parser.ParseClassAd(text, ad, offset); }));
    note(read_two([&] { return parser.ParseClassAd(text, offset); }));
    if constexpr (!std::is_same_v<Parser, ClassAdXMLParser>) {
        const char *bytes = text.c_str();
        FileLexerSource source(file.get());
        note(
            read_two_into_one([&](ClassAd &ad) { return parser.ParseClassAd(bytes, ad, offset); }));
        note(read_two([&] { return parser.ParseClassAd(bytes, offset); }));
        note(read_two_into_one([&](ClassAd &ad) { return parser.ParseClassAd(&source, ad); }));
        note(read_two([&] { return parser.ParseClassAd(&source); }));
    }
    return ways;
}

static TwoAds read_stream(const shim_ad &first, const shim_ad &second) {
    *phase = SHIM_PARSING;
    std::string text = std::string(text_of(first.text).c_str()) + '\n';
    text += std::string(text_of(second.text).c_str()) + '\n';
    auto ways = first.form == SHIM_JSON  ? read_in_every_way<ClassAdJsonParser>(text)
                : first.form == SHIM_XML ? read_in_every_way<ClassAdXMLParser>(text)
                                         : read_in_every_way<ClassAdParser>(text);
    auto shown = [](const TwoAds &ads) {
        return ads.first && ads.second ? unparsed(&*ads.first) + unparsed(&*ads.second) : "";
    };
    for (const TwoAds &ads : ways) {
        expect(comparable(shown(ads)) == comparable(shown(ways[0])),
               "two ways to read a stream differ");
    }
    return std::move(ways[0]);
}
