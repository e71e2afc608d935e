// The canonical encoding of libclassad's values; see docs/formats.md.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "classad/classad_distribution.h"
#include "shim.h"

// These three equal the limits in the Rust encoder.
constexpr int MAX_NESTING = 64;
constexpr size_t MAX_NODES = 100000;
constexpr size_t MAX_BYTES = 128 << 20;

struct TooLarge {};

// The shim defines this in clock.h. The benchmarks' plain loop shares the encoder, and no hook.
static void before_evaluating();

using Attributes = std::vector<std::pair<std::string_view, const classad::ExprTree *>>;

static Attributes sorted_attributes(const classad::ClassAd &ad) {
    Attributes attributes;
    attributes.reserve(ad.size());
    for (const auto &[name, tree] : ad) attributes.emplace_back(name, tree);
    std::sort(attributes.begin(), attributes.end());
    return attributes;
}

class Encoder {
  public:
    Encoder(std::string &out, volatile uint32_t &phase) : out(out), phase(phase) {}

    void header(char tag, size_t count) {
        out += tag;
        number(count, ',');
    }

    void name(std::string_view bytes) {
        number(bytes.size(), ',');
        out += bytes;
    }

    void string(std::string_view bytes) {
        out += 'S';
        name(bytes);
        if (out.size() > MAX_BYTES) throw TooLarge();
    }

    void boolean(bool value) { out += value ? "B1" : "B0"; }

    void error() { out += 'E'; }

    void undefined() { out += 'U'; }

    void integer(long long value) {
        out += 'I';
        number(value, ';');
    }

    void real(double value) { real('R', value, ';'); }

    void expression(const classad::ExprTree *tree, const classad::ClassAd &scope) {
        nodes = 0;
        evaluated(tree, &scope, 1, SHIM_EVALUATING);
    }

    void whole_value(const classad::Value &result, const classad::ClassAd &scope) {
        nodes = 1;
        value(result, &scope, 1);
    }

    void whole_ad(const classad::ClassAd &ad, shim_phase during) {
        nodes = 0;
        attributes(ad, 1, during);
    }

    void attribute(const classad::ClassAd &ad, const std::string &key, shim_phase during) {
        nodes = 0;
        if (const classad::ExprTree *tree = ad.Lookup(key)) return evaluated(tree, &ad, 1, during);
        out += 'U';
    }

    void evaluated(const classad::ExprTree *tree, const classad::ClassAd *scope, int depth,
                   shim_phase during) {
        if (++nodes > MAX_NODES) throw TooLarge();
        if (depth > MAX_NESTING) return error();
        // The state owns temporaries that the value may point into.
        classad::EvalState state;
        classad::Value result;
        state.SetScopes(scope);
        phase = during;
        before_evaluating();
        if (tree && tree->Evaluate(state, result)) {
            value(result, scope, depth);
        } else {
            error();
        }
    }

    void value(const classad::Value &value, const classad::ClassAd *scope, int depth) {
        bool flag;
        long long integer;
        double seconds;
        const char *bytes;
        classad::abstime_t instant;
        const classad::ExprList *list;
        const classad::ClassAd *ad;
        if (value.IsIntegerValue(integer)) {
            this->integer(integer);
        } else if (value.IsStringValue(bytes)) {
            int length = 0;
            value.IsStringValue(length);
            string({bytes, static_cast<size_t>(length)});
        } else if (value.IsBooleanValue(flag)) {
            boolean(flag);
        } else if (value.IsUndefinedValue()) {
            out += 'U';
        } else if (value.IsRealValue(seconds)) {
            real('R', seconds, ';');
        } else if (value.IsRelativeTimeValue(seconds)) {
            real('G', seconds, ';');
        } else if (value.IsAbsoluteTimeValue(instant)) {
            real('A', static_cast<double>(instant.secs), ',');
            number(instant.offset, ';');
        } else if (value.IsListValue(list)) {
            elements(*list, scope, depth + 1);
        } else if (value.IsClassAdValue(ad)) {
            alone(*ad, depth + 1);
        } else {
            error();
        }
    }

  private:
    std::string &out;
    volatile uint32_t &phase;
    size_t nodes = 0;

    template <typename Integer>
    void number(Integer value, char end) {
        char digits[24];
        out.append(digits, std::to_chars(digits, digits + sizeof digits, value).ptr);
        out += end;
    }

    void real(char tag, double value, char end) {
        char digits[32];
        out += tag;
        if (std::isnan(value)) {
            out += "nan";
        } else {
            auto style = std::chars_format::general;
            out.append(digits, std::to_chars(digits, std::end(digits), value, style, 17).ptr);
        }
        out += end;
    }

    // The attributes lie inside `depth` ads and lists.
    void attributes(const classad::ClassAd &ad, int depth, shim_phase during) {
        header('C', ad.size());
        for (const auto &[key, tree] : sorted_attributes(ad)) {
            name(key);
            evaluated(tree, &ad, depth, during);
        }
    }

    void elements(const classad::ExprList &list, const classad::ClassAd *scope, int depth) {
        phase = SHIM_FORCING;
        header('L', list.size());
        // A computed list was written nowhere, and takes the scope that it was found in.
        if (list.GetParentScope()) scope = list.GetParentScope();
        for (const classad::ExprTree *element : list) {
            evaluated(element, scope, depth, SHIM_FORCING);
        }
    }

    void alone(const classad::ClassAd &ad, int depth) {
        phase = SHIM_NESTING;
        classad::ClassAd copy;
        for (const auto &[key, tree] : ad) {
            if (tree) copy.Insert(key, tree->Copy());
        }
        attributes(copy, depth, SHIM_NESTING);
    }
};
