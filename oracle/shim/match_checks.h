// What must hold of a match and of an optimised ad, though no verdict shows it.
#pragma once

#include "read.h"

// An alias of either side must name that side's ad, from within the other.
static void check_aliases(MatchClassAd &match, ClassAd &left, ClassAd &right) {
    auto names = [](const ClassAd &from, const char *alias, const ClassAd &wanted) {
        Tree name(AttributeReference::MakeAttributeReference(nullptr, alias));
        EvalState state;
        Value value;
        const ClassAd *found;
        state.SetScopes(&from);
        return name->Evaluate(state, value) && value.IsClassAdValue(found) && found == &wanted;
    };
    for (auto [job, slot] : {std::pair{"_job", "_slot"}, {"_request", "_offer"}}) {
        match.SetLeftAlias(job);
        match.SetRightAlias(slot);
        expect(names(left, slot, right) && names(right, job, left), "an alias names another ad");
    }
}

static void check_unoptimised(ClassAd &ad, const ClassAd &written) {
    bool undone = MatchClassAd::UnoptimizeAdForMatchmaking(&ad);
    const ExprTree *before = written.Lookup("Requirements"), *after = ad.Lookup("Requirements");
    expect(undone && ad.size() == written.size() && print_alike(before, after),
           "an ad is not as it was before it was optimised");
}

// Optimises a copy of the ad as one side, with aliases and without, and undoes it.
static void check_optimising(const ClassAd &written, bool is_left) {
    auto optimise = is_left ? MatchClassAd::OptimizeLeftAdForMatchmaking
                            : MatchClassAd::OptimizeRightAdForMatchmaking;
    auto has = [&](const char *name) { return written.Lookup(name) != nullptr; };
    if (has("UnoptimizedRequirements") || has("_job") || has("_slot")) return;
    bool is_possible = has("Requirements") && !has("my") && !has("target") && !has("other");
    for (auto [job, slot] : {std::pair{"", ""}, {"_job", "_slot"}}) {
        ClassAd ad(written);
        std::string message;
        before_evaluating();
        expect(optimise(&ad, &message, job, slot) == is_possible && message.empty() == is_possible,
               "optimising reports another result than it has");
        check_unoptimised(ad, written);
    }
}

// Takes the ads out of a match, after which neither may still see the other.
static void check_parting(MatchClassAd &match, ClassAd &left, ClassAd &right) {
    auto is_alone = [](const ClassAd &ad) { return !ad.GetParentScope() && !ad.alternateScope; };
    bool are_held = match.GetLeftAd() == &left && match.GetRightAd() == &right;
    bool are_returned = match.RemoveLeftAd() == &left && match.RemoveRightAd() == &right;
    expect(are_held && are_returned && is_alone(left) && is_alone(right),
           "an ad has not left its match");
}
