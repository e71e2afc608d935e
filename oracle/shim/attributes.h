// The operations that ask one question of each attribute.
#pragma once

#include "read.h"

template <auto flatten>
static void encode_flattened(Encoder &out, const ClassAd &ad, const std::string &name) {
    *phase = SHIM_FLATTENING;
    Value value;
    ExprTree *residual = nullptr;
    if (!(ad.*flatten)(ad.Lookup(name), value, residual)) return out.error();
    Tree owner(residual);
    out.string(residual ? unparsed(residual) : unparsed(value));
}

// As in the negotiator, an expression stays if flattening fails or gives a value with no literal.
static void encode_flattened_value(Encoder &out, const ClassAd &ad, const std::string &name) {
    *phase = SHIM_FLATTENING;
    Value value;
    ExprTree *residual = nullptr;
    Tree flat;
    if (ad.Flatten(ad.Lookup(name), value, residual)) {
        flat.reset(residual ? residual : Literal::MakeLiteral(value));
    }
    if (flat) flat->SetParentScope(&ad);
    out.expression(flat ? flat.get() : ad.Lookup(name), ad);
}

// The evaluator has a second implementation, which also says which parts decided the value.
static void encode_with_significant(Encoder &out, const ClassAd &ad, const std::string &name) {
    *phase = SHIM_EVALUATING;
    Value value;
    ExprTree *significant = nullptr;
    if (!ad.EvaluateExpr(ad.Lookup(name), value, significant)) {
        // The tree may or may not have been freed already, so we cannot free it.
        leaks::pass_over();
        expect(!ad.EvaluateExpr(ad.Lookup(name), value), "only the second evaluator aborts");
        return out.error();
    }
    Tree owner(significant);
    // The state that owned a list or an ad is gone.
    if (value.IsListValue() || value.IsClassAdValue()) return out.undefined();
    out.whole_value(value, ad);
}

static void encode_names(Encoder &out, bool found, const References &names) {
    if (!found) return out.error();
    out.header('L', names.size());
    for (const std::string &name : names) out.string(name);
}

static void encode_references(Encoder &out, const ClassAd &ad, const std::string &name) {
    *phase = SHIM_REFERENCING;
    const ExprTree *tree = ad.Lookup(name);
    References external, full, internal;
    out.header('C', 3);
    out.name("external");
    encode_names(out, ad.GetExternalReferences(tree, external, false), external);
    out.name("full");
    encode_names(out, ad.GetExternalReferences(tree, full, true), full);
    out.name("internal");
    encode_names(out, ad.GetInternalReferences(tree, internal, false), internal);
}

template <typename Result, typename Accessor>
static void encode_accessor(Encoder &out, const char *name, Accessor read) {
    Result result{};
    out.name(name);
    before_evaluating();
    if (!read(result)) return out.undefined();
    if constexpr (std::is_same_v<Result, bool>) {
        out.boolean(result);
    } else if constexpr (std::is_same_v<Result, double>) {
        out.real(result);
    } else if constexpr (std::is_same_v<Result, std::string>) {
        out.string(result);
    } else {
        out.integer(result);
    }
}

static void encode_accessors(Encoder &out, const ClassAd &ad, const std::string &name) {
    auto integer = [&](auto &result) { return ad.EvaluateAttrInt(name, result); };
    auto number = [&](auto &result) { return ad.EvaluateAttrNumber(name, result); };
    out.header('C', 11);
    // This comes first in the encoding too, so that a wrong value is the first difference.
    out.name("any");
    *phase = SHIM_EVALUATING;
    Value value;
    if (!ad.EvaluateAttr(name, value)) value.SetErrorValue();
    out.whole_value(value, ad);
    *phase = SHIM_EVALUATING;
    encode_accessor<bool>(out, "bool", [&](bool &to) { return ad.EvaluateAttrBool(name, to); });
    encode_accessor<int>(out, "int32", integer);
    encode_accessor<long long>(out, "int64", integer);
    encode_accessor<int>(out, "numberAsInt32", number);
    encode_accessor<long long>(out, "numberAsInt64", number);
    encode_accessor<long>(out, "numberAsLong", number);
    encode_accessor<double>(out, "numberAsReal", number);
    encode_accessor<double>(out, "real", [&](double &to) { return ad.EvaluateAttrReal(name, to); });
    encode_accessor<std::string>(out, "string",
                                 [&](std::string &to) { return ad.EvaluateAttrString(name, to); });
    encode_accessor<bool>(out, "truth",
                          [&](bool &to) { return ad.EvaluateAttrBoolEquiv(name, to); });
}

static void encode_each(Encoder &out, const ClassAd &ad,
                        void (*encode)(Encoder &, const ClassAd &, const std::string &)) {
    out.header('C', ad.size());
    for (const auto &[name, tree] : sorted_attributes(ad)) {
        out.name(name);
        before_evaluating();
        encode(out, ad, std::string(name));
    }
}
