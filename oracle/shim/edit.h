// Scripts of changes to ads; see docs/operations.md. Each step arrives as five fields, each ended
// by a zero byte: its verb, two ads by number, a name, and an ad that holds its expression as `a`.
#pragma once

#include "twins.h"

struct Step {
    std::string verb;
    size_t ad, other;
    std::string name;
    Tree expression;
};

// False if an expression does not parse.
static bool parse_steps(shim_text text, std::vector<Step> &steps) {
    const char *at = reinterpret_cast<const char *>(text.bytes), *end = at + text.length;
    auto field = [&] {
        std::string field(at, strnlen(at, end - at));
        at = std::min(at + field.size() + 1, end);
        return field;
    };
    *phase = SHIM_PARSING;
    while (at < end) {
        Step step{field(), std::stoul(field()), std::stoul(field()), field(), nullptr};
        if (std::string holder = field(); !holder.empty()) {
            Ad ad(ClassAdParser().ParseClassAd(holder, true));
            step.expression.reset(ad ? ad->Remove("a") : nullptr);
            if (!step.expression) return false;
        }
        steps.push_back(std::move(step));
    }
    return true;
}

// Stores a value through the overload for its type, as daemons do.
static bool set_value(ClassAd &ad, const std::string &name, ExprTree &expression) {
    EvalState state;
    Value value;
    bool truth;
    long long integer;
    double real;
    std::string text;
    expression.SetParentScope(&ad);
    state.SetScopes(&ad);
    if (!expression.Evaluate(state, value)) return false;
    auto store = [&](auto typed) {
        ClassAd before(ad);
        bool stored = ad.InsertAttr(name, typed);
        check_change(before, ad, name, [&](ClassAd &twin, ExprTree *self) {
            return twin.DeepInsertAttr(self, name, typed) == stored;
        });
        return stored;
    };
    if (value.IsBooleanValue(truth)) return store(truth);
    if (value.IsRealValue(real)) return store(real);
    if (value.IsStringValue(text)) return store(text.c_str()) && store(text);
    if (!value.IsIntegerValue(integer)) return false;
    int narrow = static_cast<int>(integer);
    return narrow == integer ? store(narrow) : store(static_cast<long>(integer)) && store(integer);
}

// The steps that change an ad, and have no result.
static void change(Step &step, ClassAd &ad, ClassAd &other) {
    const std::string &verb = step.verb;
    auto succeeds = [](bool result) {
        // An insertion that fails may or may not have taken its tree, so we cannot free that.
        if (!expect(result, "a change to an ad reports a failure")) leaks::pass_over();
    };
    if (verb == "insert") {
        ClassAd before(ad);
        succeeds(ad.Insert(step.name, step.expression.release()));
        check_insert(before, ad, step.name);
    }
    if (verb == "update") {
        ClassAd before(ad);
        succeeds(ad.Update(other));
        check_update(before, ad, other);
    }
    if (verb == "updateFromChain") succeeds(ad.UpdateFromChain(other));
    if (verb == "copy") ad = other;
    if (verb == "copyFromChain") {
        // The library clears the ad before it reads the chain, of which the ad may be a part.
        ClassAd *link = &other;
        while (link && link != &ad) link = link->GetChainedParentAd();
        if (!link) succeeds(ad.CopyFromChain(other));
    }
    if (verb == "move") ad = std::move(other);
    if (verb == "clear") ad.Clear();
    if (verb == "chain") ad.ChainToAd(&other);
    if (verb == "unchain") ad.Unchain();
    if (verb == "track") ad.EnableDirtyTracking();
    if (verb == "untrack") ad.DisableDirtyTracking();
    if (verb == "markDirty") ad.MarkAttributeDirty(step.name);
    if (verb == "markClean") ad.MarkAttributeClean(step.name);
    if (verb == "cleanAll") ad.ClearAllDirtyFlags();
    // A circle of ads is the caller's mistake.
    ClassAd *link = ad.GetChainedParentAd();
    while (link && link != &ad) link = link->GetChainedParentAd();
    if (link) ad.Unchain();
}

static void encode_step(Encoder &out, Step &step, ClassAd &ad, ClassAd &other) {
    const std::string &verb = step.verb, &name = step.name;
    *phase = SHIM_EVALUATING;
    before_evaluating();
    if (verb == "set") return out.boolean(set_value(ad, name, *step.expression));
    if (verb == "delete") {
        ClassAd before(ad);
        bool deleted = ad.Delete(name);
        out.boolean(deleted);
        return check_delete(before, ad, name, deleted);
    }
    if (verb == "prune") return out.integer(ad.PruneChildAd());
    if (verb == "pruneAttr") return out.boolean(ad.PruneChildAttr(name));
    if (verb == "owns") return out.boolean(ad.LookupIgnoreChain(name));
    if (verb == "isDirty") return out.boolean(ad.IsAttributeDirty(name));
    if (verb == "same") return out.boolean(ad.SameAs(&other));
    if (verb == "remove") step.expression.reset(ad.Remove(name));
    if (step.expression && (verb == "remove" || verb == "evaluate")) {
        step.expression->SetParentScope(&ad);
        return out.expression(step.expression.get(), ad);
    }
    change(step, ad, other);
    out.undefined();
}

static void encode_script(Encoder &out, std::vector<Step> &steps) {
    size_t count = 0;
    for (const Step &step : steps) count = std::max({count, step.ad + 1, step.other + 1});
    std::vector<ClassAd> ads(count);
    // Releases differ in whether a new ad tracks changes.
    for (ClassAd &ad : ads) ad.DisableDirtyTracking();
    out.header('C', 2);
    out.name("results");
    out.header('L', steps.size());
    for (Step &step : steps) encode_step(out, step, ads[step.ad], ads[step.other]);
    out.name("state");
    out.header('L', ads.size());
    for (ClassAd &ad : ads) {
        out.header('C', 2);
        out.name("dirty");
        out.header('L', std::distance(ad.dirtyBegin(), ad.dirtyEnd()));
        std::for_each(ad.dirtyBegin(), ad.dirtyEnd(), [&](auto &name) { out.string(name); });
        out.name("values");
        out.whole_ad(ad, SHIM_EVALUATING);
    }
}
